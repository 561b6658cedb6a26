"""What removing and widening have in common, once their files are open."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

from outframe.common.progress import Progress
from outframe.engines import Input, Result
from outframe.engines.driver import Driver, PartPlan
from outframe.jobs.render import Filled, Renderer, Report
from outframe.jobs.state import State
from outframe.media.masks import Read
from outframe.options.records import FileWriting


class Work(ABC):
    renderer: Renderer
    driver: Driver

    @abstractmethod
    def frames(self, state: State, read: Read, start: int) -> Generator[Input, None, None]:
        """From frame `start` on, each tagged with the file's own frame."""

    def to_write(self, result: Result) -> Filled:
        return result.frame.tag, result.fills

    def filled(self, state: State) -> Generator[Filled, None, None]:
        """Every frame with its fills."""
        with closing(self.frames(state, lambda clip, _: clip.frames(), 0)) as frames:
            yield from map(self.to_write, self.driver.results(frames))

    def parts(
        self, state: State, read: Read, first_part: int
    ) -> Generator[Iterator[Filled], None, None]:
        """The frames of each part with their fills, as `Driver.parts` describes."""
        assert self.plan
        with (
            closing(self.frames(state, read, self.plan.read(first_part).start)) as frames,
            closing(self.frames(state, read, 0)) as beginning,
        ):
            for part in self.driver.parts(frames, first_part, beginning):
                yield map(self.to_write, part)

    @property
    def plan(self) -> PartPlan | None:
        """None if it can only be done in one go."""
        return self.driver.plan

    @property
    def options(self) -> FileWriting:
        return self.renderer.destination.options

    def fingerprint(self) -> dict[str, object]:
        """Every option and file, besides the clip, that decides the output."""
        return self.options.fingerprint()

    @property
    def outputs(self) -> list[Path]:
        return self.renderer.destination.paths

    @property
    def memory(self) -> int:
        """Roughly the most bytes that it takes: the engines' budgets, and a few whole frames."""
        width, height = self.renderer.target.size
        return min(500_000_000 + 600 * width * height, 1_500_000_000 + 100 * width * height)

    @property
    def can_seek(self) -> bool:
        """Whether a part can begin without decoding all that lies before it."""
        return self.renderer.target.clip.can_seek

    def check(self) -> None:
        """Refuse what cannot be written."""
        self.renderer.check()

    def first_pass(self, state: State, progress: Progress | None) -> list[str]:
        """Do what must precede filling, unless it is in `state`. Returns the segments' names."""
        return []

    def is_copy(self, state: State) -> bool:
        """Whether the first pass left nothing to do but to copy the source."""
        return False

    def reported(self, report: Report, state: State) -> Report:
        """With what the first pass adds to it."""
        return report

    def publish(self, state: State) -> None:  # noqa: B027
        """Write the outputs other than frames and maps."""
