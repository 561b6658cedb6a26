"""All that a page can do to a project. Each is called by name, with checked arguments."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, Literal

from pydantic import ConfigDict, TypeAdapter, validate_call

from outframe.common.errors import InputError
from outframe.common.extras import require_extra
from outframe.overlays.findings import Kind
from outframe.selection import Click, check_prompts
from outframe.ui.marks import Item, Marks, Stroke
from outframe.ui.masks import painted
from outframe.ui.pictures import scrubber
from outframe.ui.project import Project
from outframe.ui.settings import CLICK_MODULES, Settings

ACTIONS: dict[str, Callable[..., None]] = {}
_SETTINGS = TypeAdapter(Settings)


def action(function: Callable[..., None]) -> Callable[..., None]:
    check = validate_call(config=ConfigDict(arbitrary_types_allowed=True))
    ACTIONS[function.__name__] = check(function)
    return function


@action
def configure(project: Project, changes: dict[str, Any]) -> None:
    project.settings = _SETTINGS.validate_python(asdict(project.settings) | changes)


@action
def click(
    project: Project, x: int, y: int, frame: int, how: Literal["new", "add", "subtract"]
) -> None:
    """Select a new object or choose the one that is there; or correct an object."""
    require_extra("click", "The brush works as it is, but clicking needs", *CLICK_MODULES)
    check_prompts([Click(x, y, frame)], project.video)
    under, chosen = project.plan.selection.item_at(x, y, frame), project.marks.item(project.chosen)
    chosen = chosen if chosen and chosen.clicks else None
    if how == "subtract":
        # Where tracking has yet to arrive, there is no telling what the click lands on.
        item = under or (None if project.plan.selection.is_finished else chosen)
        if item is None:
            raise InputError("Nothing is selected there to take out.")
    elif how == "new" and under:
        project.chosen = under.id
        return
    else:
        item = (how == "add" and chosen) or _new_item(project)
    added = Click(x, y, frame, positive=how != "subtract", object=1)
    if added not in item.clicks:
        _put(project, replace(item, clicks=(*item.clicks, added)))


@action
def paint(project: Project, stroke: Stroke, frame: int) -> None:
    """Add to the chosen paint, or begin another. Erasing takes from all that this frame shows."""
    shown = [item for item in project.marks.items if item.strokes and item.covers(frame)]
    if not stroke.erases:
        item = next((it for it in shown if it.id == project.chosen), None) or _new_item(project)
        if painted((stroke,), project.video):
            _put(project, replace(item, strokes=(*item.strokes, stroke)))
        return
    marks = project.marks
    for item in shown:
        strokes = *item.strokes, stroke
        before, after = (painted(it, project.video) for it in (item.strokes, strokes))
        if not after:
            marks = marks.without(item.id)
        elif (before.box, before.data) != (after.box, after.data):
            marks = marks.with_item(replace(item, strokes=strokes))
    project.history.change(marks)


@action
def find(project: Project, kind: Kind) -> None:
    project.find(kind)


@action
def approve(project: Project, names: frozenset[str], approved: bool) -> None:
    marks = project.marks
    names = marks.approved | names if approved else marks.approved - names
    project.history.change(replace(marks, approved=names & marks.listed))


@action
def choose(project: Project, id: int | None) -> None:
    project.chosen = id


@action
def protect(project: Project, id: int, protects: bool) -> None:
    _put(project, replace(_item(project, id), protects=protects))


@action
def trim(project: Project, id: int, first: int | None = None, last: int | None = None) -> None:
    """Move an item's in point, its out point or both."""
    item = _item(project, id)
    first, last = item.first if first is None else first, item.last if last is None else last
    _put(project, _checked(project, replace(item, first=first, last=last)))


@action
def delete(project: Project, id: int) -> None:
    project.history.change(project.marks.without(id))


@action
def clear(project: Project) -> None:
    project.history.change(Marks())


@action
def undo(project: Project) -> None:
    project.history.undo()


@action
def redo(project: Project) -> None:
    project.history.redo()


@action
def retry(project: Project) -> None:
    project.notices = {}
    for track in project.plan.selection.tracks.values():
        for step in track.steps():
            step.fault = None


@action
def restore(project: Project, items: tuple[Item, ...], settings: Settings) -> None:
    """Take back what a page held when the app was restarted."""
    project.history.change(Marks(tuple(_checked(project, item) for item in items)))
    project.settings = settings


@action
def detach(project: Project, kind: Literal["calibration", "plate"], frame: int = 0) -> None:
    if kind == "plate":
        project.attached.plates[project.settings.mode].pop(frame, None)
    else:
        project.attached.calibration, project.attached.cameras = None, []


@action
def preview(project: Project, frame: int) -> None:
    project.check_frame(frame)
    project.preview(frame)


@action
def run(project: Project) -> None:
    project.run()


@action
def cancel(project: Project) -> None:
    if project.task:
        project.task.cancel()


@action
def discard(project: Project, id: str) -> None:
    """Delete a result."""
    for rendering in [it for it in project.renderings if it.id == id]:
        project.renderings.remove(rendering)
        scrubber.cache_clear()  # which holds files open
        rendering.output.folder.delete()


@action
def dismiss(project: Project, id: int) -> None:
    project.notices.pop(id, None)


def _new_item(project: Project) -> Item:
    id = 1 + max((item.id for item in project.marks.items), default=0)
    return Item(id, 0, project.video.frame_count - 1)


def _item(project: Project, id: int) -> Item:
    if item := project.marks.item(id):
        return item
    raise InputError("That was deleted meanwhile.")


def _checked(project: Project, item: Item) -> Item:
    project.check_frame(item.first)
    project.check_frame(item.last)
    if item.first > item.last:
        raise InputError(f"The in point, {item.first}, would lie after the out point, {item.last}.")
    check_prompts(item.clicks, project.video)
    return item


def _put(project: Project, item: Item) -> None:
    project.history.change(project.marks.with_item(item))
    project.chosen = item.id
