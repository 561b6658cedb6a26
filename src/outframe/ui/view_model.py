"""The app state as the page shows it: the viewer's scene, and the words beside it."""

from dataclasses import dataclass
from typing import Any

import jinja2

from outframe.overlay import ORIGIN_COLOURS
from outframe.ui.edits import Edit, Margins, RemovalEdit, WideningEdit
from outframe.ui.pictures import Rendering
from outframe.ui.state import AppState
from outframe.ui.tasks import sentence
from outframe.view import Origin

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("outframe.ui"), autoescape=True)
_ORIGIN_NAMES = {
    Origin.SEEN: "Seen",
    Origin.RECALLED: "Recalled from another frame",
    Origin.INVENTED: "Invented",
    Origin.RESTORED: "Restored from under an overlay",
}


@dataclass(frozen=True)
class ViewModel:
    """Where a tab stands. There is an `edit` only if it can be run; `fault` says why not."""

    state: AppState
    edit: Edit | None = None
    outcome: Rendering | None = None
    margins: Margins = (0, 0, 0, 0)
    fault: str | None = None

    @classmethod
    def of(cls, state: AppState) -> "ViewModel":
        try:
            if edit := state.edit():
                return cls(state, edit, state.outcome_of(edit), edit.margins())
        except Exception as fault:
            return cls(state, fault=sentence(fault, state.root))
        return cls(state)

    @property
    def is_finished(self) -> bool:
        return bool(self.outcome and self.outcome.video)

    def scene(self) -> dict[str, Any]:
        """What viewer.js draws. Lengths are in pixels as shown."""
        state, settings, address = self.state, self.state.settings, f"/tabs/{self.state.name}"
        state.revision += 1
        if not state.footage:
            return {"revision": state.revision, "note": state.task and f"{state.task.stage.title}…"}
        video, removing = state.footage.video, state.mode == "remove"
        (width, height), across = video.display_size, float(video.pixel_aspect)
        left, top, right, bottom = self.margins
        return {
            "revision": state.revision,
            "video": {
                "address": f"{address}/frames/{state.footage.file.folder.path.name}/picture",
                "name": state.footage.file.name,
                "details": f"{width}x{height} · {float(video.rate):.4g} fps",
                "size": [width, height],
                "frames": video.frame_count,
                "rate": float(video.rate),
            },
            "result": self.outcome and _result(self.outcome, address),
            "margins": [left * across, top, right * across, bottom],
            "tool": removing and settings.tool,
            "keep": settings.keep,
            "radius": max(round((settings.brush or 0) * max(width, height) / 200), 1),
            "clicks": [
                {"x": click.x, "y": click.y, "frame": click.frame, "keep": not click.positive}
                for click in state.clicks * removing
            ],
            "mask": removing
            and bool(state.marks)
            and f"{address}/overlay/{hash(tuple(state.marks))}",
            "legend": [
                [_ORIGIN_NAMES[it], f"rgb{colour}"] for it, colour in ORIGIN_COLOURS.items()
            ],
        }

    def status(self) -> str:
        """HTML: progress, faults, the download, and what to do next."""
        state = self.state
        return _TEMPLATES.get_template("status.html").render(
            state=state, model=self, result=state.results.get(state.mode)
        )

    def _inputs(self) -> dict[str, str]:
        """The names of the files that the command reads, by their kind."""
        edit = self.edit
        names = {"video": edit.footage.file.name} if edit else {}
        if isinstance(edit, RemovalEdit) and edit.mask_name:
            names["mask"] = edit.mask_name
        if isinstance(edit, WideningEdit) and edit.calibration:
            names["calibration"] = edit.calibration.name
        return names

    def command(self) -> str:
        """HTML: the command line, and the files that it reads."""
        return _TEMPLATES.get_template("command.html").render(
            state=self.state, edit=self.edit, inputs=self._inputs()
        )


def _result(outcome: Rendering, tab_address: str) -> dict[str, Any]:
    address = f"{tab_address}/frames/{outcome.folder.path.name}"
    return {
        "address": f"{address}/picture",
        "origins": f"{address}/origins",
        "first": outcome.frames[0],
        "last": outcome.frames[-1],
        "plays": not outcome.video,
    }
