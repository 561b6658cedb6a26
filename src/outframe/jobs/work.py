"""What removing and widening have in common, once their files are open."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from pathlib import Path

from outframe.engines.parts import Cuts
from outframe.jobs.render import Filled, Progress, Renderer
from outframe.jobs.state import State
from outframe.media.masks import Read


class Work(ABC):
    renderer: Renderer
    cuts: Cuts | None  # None if it can only be done in one go

    @abstractmethod
    def facts(self) -> object:
        """Every option and file, besides the clip and the output's form, that decides the fills."""

    @abstractmethod
    def filled(self, state: State) -> Generator[Filled, None, None]:
        """Every frame with its fills."""

    @abstractmethod
    def parts(
        self, state: State, read: Read, first_part: int
    ) -> Generator[Iterator[Filled], None, None]:
        """The frames of each part with their fills, as `Cuts.parts` describes."""

    @property
    def inputs(self) -> list[Path]:
        clip = self.renderer.target.clip
        frames = (clip.path,) if clip.path.is_dir() else clip.files
        return [*frames, *self.renderer.destination.protect]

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
        """Do what must precede filling, unless it is in `state`. Returns the pieces' names."""
        return []

    def publish(self, state: State) -> None:  # noqa: B027
        """Write the outputs other than frames and maps."""
