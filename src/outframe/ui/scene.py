"""A desk as the page shows it: the viewer's scene, and the words beside it."""

from dataclasses import dataclass
from typing import Any

import jinja2

from outframe.overlay import ORIGIN_COLOURS
from outframe.ui.desk import AppState
from outframe.ui.pictures import Rendering
from outframe.ui.recipes import Edit, Margins, RemovalEdit, WideningEdit
from outframe.ui.tasks import sentence
from outframe.view import Origin

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("outframe.ui"), autoescape=True)
_ORIGIN_NAMES = {
    Origin.SEEN: "Seen",
    Origin.RECALLED: "Recalled from another frame",
    Origin.INVENTED: "Invented",
}


@dataclass(frozen=True)
class ViewModel:
    """Where a desk stands. There is a `recipe` only if it can be run; `fault` says why not."""

    desk: AppState
    recipe: Edit | None = None
    outcome: Rendering | None = None
    margins: Margins = (0, 0, 0, 0)
    fault: str | None = None

    @classmethod
    def of(cls, desk: AppState) -> "ViewModel":
        try:
            if recipe := desk.recipe():
                return cls(desk, recipe, desk.outcome_of(recipe), recipe.margins())
        except Exception as fault:
            return cls(desk, fault=sentence(fault, desk.root))
        return cls(desk)

    @property
    def is_finished(self) -> bool:
        return bool(self.outcome and self.outcome.video)

    def scene(self) -> dict[str, Any]:
        """What viewer.js draws. Lengths are in pixels as shown."""
        desk, settings, address = self.desk, self.desk.settings, f"/desks/{self.desk.name}"
        desk.revision += 1
        if not desk.footage:
            return {"revision": desk.revision, "note": desk.task and f"{desk.task.title}…"}
        video, removing = desk.footage.video, desk.mode == "remove"
        (width, height), across = video.display_size, float(video.pixel_aspect)
        left, top, right, bottom = self.margins
        return {
            "revision": desk.revision,
            "video": {
                "address": f"{address}/frames/{desk.footage.file.folder.path.name}/picture",
                "name": desk.footage.file.name,
                "facts": f"{width}x{height} · {float(video.rate):.4g} fps",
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
                for click in desk.clicks * removing
            ],
            "mask": removing
            and bool(desk.marks)
            and f"{address}/overlay/{hash(tuple(desk.marks))}",
            "legend": [
                [_ORIGIN_NAMES[it], f"rgb{colour}"] for it, colour in ORIGIN_COLOURS.items()
            ],
        }

    def status(self) -> str:
        """HTML: progress, faults, the download, and what to do next."""
        desk = self.desk
        return _TEMPLATES.get_template("status.html").render(
            desk=desk, standing=self, result=desk.results.get(desk.mode)
        )

    def _inputs(self) -> dict[str, str]:
        """The names of the files that the command reads, by their kind."""
        recipe = self.recipe
        names = {"video": recipe.footage.file.name} if recipe else {}
        if isinstance(recipe, RemovalEdit) and recipe.mask_name:
            names["mask"] = recipe.mask_name
        if isinstance(recipe, WideningEdit) and recipe.calibration:
            names["calibration"] = recipe.calibration.name
        return names

    def command(self) -> str:
        """HTML: the command line, and the files that it reads."""
        return _TEMPLATES.get_template("command.html").render(
            desk=self.desk, recipe=self.recipe, inputs=self._inputs()
        )


def _result(outcome: Rendering, desk_address: str) -> dict[str, Any]:
    address = f"{desk_address}/frames/{outcome.folder.path.name}"
    return {
        "address": f"{address}/picture",
        "origins": f"{address}/origins",
        "first": outcome.frames[0],
        "last": outcome.frames[-1],
        "plays": not outcome.video,
    }
