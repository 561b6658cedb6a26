"""Writing a long job in segments, in any order and in any process, and joining them.

A part's frames are encoded as they come, into its `body`, but for those that it shares with its
neighbours. Their fills wait as its `head` and its `tail`, until both sides of a cut are there to
be mixed and encoded as a `seam`. Where the output copies frames from the source, only the parts
that fill the others are made.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path

from outframe.common.errors import InputError
from outframe.engines.driver import PartPlan
from outframe.engines.fading import CrossFade
from outframe.jobs.edges import load_edge, save_edge
from outframe.jobs.render import Filled, Tally, Tick
from outframe.jobs.state import Note, State
from outframe.jobs.work import Work
from outframe.media import Clip, Frame
from outframe.media.staging import reporting


@dataclass
class Segments:
    """The segments of `work`, whose names in `state` begin with `key`."""

    work: Work
    plan: PartPlan
    state: State
    key: str

    def missing(self) -> list[int]:
        """The parts that are still to be filled."""
        self._drop_miscounted()
        expected, parts = self.plan.count_in(min(self._clip.frame_count, self._encoded.stop)), []
        for part in count(self._first):
            if not self._is_filled(part):
                parts.append(part)
                if part + 1 >= expected:
                    break
            elif self._is_last(part):
                break
        return parts

    def tally(self) -> Tally:
        """What has been written, leaving out the parts that are still to be filled."""
        total = Tally()
        for part in range(self.plan.count_in(self._clip.frame_count) + 1):
            for kind in ("seam", "body") if self._is_filled(part) else ():
                total.add(Tally(**note["tally"]) if (note := self._note(kind, part)) else Tally())
        return total

    def fill(self, first: int, most: int | None = None, tick: Tick | None = None) -> bool:
        """Fill parts from `first` on, until one is there already. False if it has no frames."""
        sought = self._seek_to(self.plan.read(first).start)
        with closing(self.work.parts(self.state, self._read, first)) as parts:
            for part, whole in enumerate(islice(parts, most), first):
                filled = islice(whole, max(self._encoded.stop - self.plan.filled(part).start, 0))
                if (opener := next(filled, None)) is None:
                    return False
                self._write(part, chain([opener], filled), sought, tick)
                if self._is_last(part) or self._is_filled(part + 1):
                    break
        return True

    def mend(self, part: int) -> None:
        """Write the seam before `part`, if its two edges are waiting."""
        if not self._note("seam", part) and (head := self._note("head", part)):
            start = self.plan.filled(part).start
            sought = max(head["sought"], self._seek_to(start))
            fills = load_edge(self.state.folder / self._name("head", part))
            filled = (
                (frame, each)
                for each, frame in zip(fills, self._read(self._clip, start), strict=False)
            )
            self._write_seam(part, filled, sought, None)

    def join(self, tick: Tick | None = None) -> Tally:
        """Fill what is missing, and write the outputs."""
        while missing := self.missing():
            if not self.fill(missing[0], tick=tick) and self.missing()[:1] == missing[:1]:
                raise InputError(f"{self._clip.path} has become shorter. Run the command again.")
        names, total = [], Tally(self.work.renderer.target.copied)
        for part in count(self._first):
            self.mend(part)
            names += [self._name("seam", part)] * (part > self._first) + [self._name("body", part)]
            if self._is_last(part):
                break
        for name in names:
            total.add(Tally(**(self.state.note(name) or {})["tally"]))
        self.work.renderer.join([self.state.folder / name for name in names])
        return total

    @property
    def _clip(self) -> Clip:
        return self.work.renderer.target.clip

    @property
    def _encoded(self) -> range:
        return self.work.renderer.target.encoded

    @property
    def _first(self) -> int:
        """The first part that fills a frame to be encoded."""
        return max(self._encoded.start - self.plan.fade, 0) // self.plan.length

    def _name(self, kind: str, number: int) -> str:
        return f"{self.key}-{kind}-{number}"

    def _note(self, kind: str, part: int) -> Note | None:
        return self.state.note(self._name(kind, part))

    def _is_last(self, part: int) -> bool:
        return bool((self._note("body", part) or {}).get("last"))

    def _is_filled(self, part: int) -> bool:
        return bool(
            self._note("body", part)
            and (part == self._first or self._note("seam", part) or self._note("head", part))
            and (self._is_last(part) or self._note("seam", part + 1) or self._note("tail", part))
        )

    def _write(self, part: int, filled: Iterator[Filled], sought: int, tick: Tick | None) -> None:
        plan = self.plan
        fade = plan.fade if part > self._first else 0
        if self._is_filled(part - 1) and self._note("tail", part - 1):
            self._write_seam(part, islice(filled, fade), sought, tick)
        else:
            self._save("head", part, islice(filled, fade), sought)
        with self.state.adding(self._name("body", part)) as (folder, note):
            start, body = plan.filled(part).start + fade, islice(filled, plan.length - fade)
            tally = self._encode(folder, start, body, tick)
            last = not self._save("tail", part, filled, sought)
            note.update(tally=vars(tally), sought=sought, last=last)

    def _encode(
        self, folder: Path, start: int, filled: Iterable[Filled], tick: Tick | None
    ) -> Tally:
        copied = max(self._encoded.start - start, 0)
        wanted = islice(filled, copied, None)
        return self.work.renderer.write_segment(folder, start + copied, wanted, tick)

    def _save(self, kind: str, part: int, filled: Iterator[Filled], sought: int) -> bool:
        if (opener := next(filled, None)) is None:
            return False
        with self.state.adding(self._name(kind, part)) as (folder, note):
            note.update(sought=sought)
            for position, (_, fills) in enumerate(chain([opener], filled)):
                with reporting(self.state.output):
                    save_edge(folder, position, fills)
        return True

    def _write_seam(
        self, part: int, head: Iterable[Filled], sought: int, tick: Tick | None
    ) -> None:
        if (tail := self._note("tail", part - 1)) is None:
            return
        fade = CrossFade(
            load_edge(self.state.folder / self._name("tail", part - 1)), self.plan.fade
        )
        mixed = ((frame, fade(fills)) for frame, fills in head)
        with self.state.adding(self._name("seam", part)) as (folder, note):
            tally = self._encode(folder, self.plan.filled(part).start, mixed, tick)
            note.update(tally=vars(tally), sought=max(sought, tail["sought"]))
        self.state.remove(self._name("tail", part - 1))
        self.state.remove(self._name("head", part))

    # A seek counts the frames that a file lists. Whoever meets one that does not decode leaves a
    # `gap`. Segments that were begun by a seek to a later frame are then made again, without one.

    def _read(self, clip: Clip, start: int) -> Iterator[Frame]:
        listed = self._seek_to(start) == start
        frames = clip.frames_from(start) if listed else islice(clip.frames(), start, None)
        for number, frame in enumerate(frames, start):
            if listed and not (listed := clip.is_listed(frame, number)):
                with self.state.adding(self._name("gap", number)):
                    pass
            yield frame

    def _seek_to(self, start: int) -> int:
        prefix = f"{self.key}-gap-"
        gaps = (name.removeprefix(prefix) for name in self.state.names())
        return 0 if any(gap.isdigit() and int(gap) < start for gap in gaps) else start

    def _drop_miscounted(self) -> None:
        if self._seek_to(self._clip.frame_count) == 0:
            for name in self.state.names():
                sought = (self.state.note(name) or {}).get("sought", 0)
                if self._seek_to(sought) != sought:
                    self.state.remove(name)
