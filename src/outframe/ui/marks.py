"""What the user has marked on a video. These are values, so that undoing is going back to one."""

from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import Field

from outframe.overlays import Finding
from outframe.selection import Click

WIDEST_BRUSH = 1000  # pixels

Coordinate = Annotated[int, Field(gt=-(2**20), lt=2**20)]


@dataclass(frozen=True)
class Stroke:
    """A path in pixels as shown. A brush of even width is centred on their lower right corners."""

    points: Annotated[tuple[tuple[Coordinate, Coordinate], ...], Field(min_length=1)]
    width: Annotated[int, Field(ge=1, le=WIDEST_BRUSH)]
    erases: bool = False


@dataclass(frozen=True)
class Item:
    """An object that its clicks select, or paint that stays put, from an in to an out point."""

    id: int
    first: int
    last: int
    protects: bool = False
    clicks: tuple[Click, ...] = ()
    strokes: tuple[Stroke, ...] = ()

    @property
    def name(self) -> str:
        return f"{'Object' if self.clicks else 'Paint'} {self.id}"

    def covers(self, frame: int) -> bool:
        return self.first <= frame <= self.last


@dataclass(frozen=True)
class Search:
    """All subtitles and logos in a box as `--within` takes it, or else in the whole picture."""

    within: str | None = None
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Marks:
    """`listed` names findings of the `search`, and `approved` those of them that are to go."""

    items: tuple[Item, ...] = ()
    search: Search = Search()
    listed: frozenset[str] = frozenset()
    approved: frozenset[str] = frozenset()

    def item(self, id: int | None) -> Item | None:
        return next((item for item in self.items if item.id == id), None)

    def with_item(self, item: Item) -> "Marks":
        """With this item in place of the one with its id, or else added."""
        items = {each.id: each for each in (*self.items, item)}
        return replace(self, items=tuple(items.values()))

    def without(self, id: int) -> "Marks":
        return replace(self, items=tuple(item for item in self.items if item.id != id))

    def with_listed(self, search: Search, names: frozenset[str]) -> "Marks":
        """What is new is approved. Another search's findings go, as a command makes only one."""
        marks = self if search == self.search else Marks(self.items, search)
        approved = marks.approved | (names - marks.listed)
        return replace(marks, listed=marks.listed | names, approved=approved)


@dataclass
class History:
    present: Marks = Marks()
    past: list[Marks] = field(default_factory=list)
    future: list[Marks] = field(default_factory=list)

    def change(self, marks: Marks) -> None:
        if marks != self.present:
            self.past.append(self.present)
            self.present, self.future = marks, []

    def undo(self) -> None:
        if self.past:
            self.future.append(self.present)
            self.present = self.past.pop()

    def redo(self) -> None:
        if self.future:
            self.past.append(self.present)
            self.present = self.future.pop()
