"""A project as JSON, for the page to show. Lengths are in pixels as shown."""

from dataclasses import asdict
from itertools import groupby
from typing import Any

from outframe.common.boxes import Box
from outframe.common.progress import Stopwatch
from outframe.expansion import default_camera
from outframe.media.video import Video
from outframe.overlay import ORIGIN_COLOURS
from outframe.overlays import Finding
from outframe.ui.edits import Edit, Sides
from outframe.ui.following import Track
from outframe.ui.marks import Item
from outframe.ui.project import Project
from outframe.ui.results import Rendering
from outframe.ui.selection import clearest
from outframe.ui.settings import CODECS
from outframe.view import Origin

Json = dict[str, Any]

_ORIGIN_NAMES = {
    Origin.SEEN: "Seen",
    Origin.RECALLED: "Recalled from another frame",
    Origin.INVENTED: "Invented",
    Origin.RESTORED: "Restored from under an overlay",
}

CONSTANTS = {
    "codecs": CODECS,
    "legend": [
        {"name": _ORIGIN_NAMES[origin], "colour": f"rgb{colour}"}
        for origin, colour in ORIGIN_COLOURS.items()
    ],
}


def summary_of(project: Project) -> Json:
    """Its line in the list of open videos."""
    return {
        "id": project.id,
        "name": project.source.name,
        "marks": len(project.marks.items) + len(project.marks.listed),
        "results": sum(bool(it.report) for it in project.renderings),
        "isBusy": project.task is not None,
    }


def view_of(project: Project) -> Json:
    plan, video, attached, task = project.plan, project.video, project.attached, project.task
    tracks = plan.selection.tracks
    # Tracking goes on meanwhile. In this order, a finished item never comes with an old version.
    items = [_item(item, tracks.get(item.id)) for item in project.marks.items]
    changes = sum(step.changes for track in tracks.values() for step in track.steps())
    return {
        "id": project.id,
        "version": f"{project.revision}.{changes}.{project.chosen}",  # of the outlines
        "video": _video(project),
        "settings": asdict(project.settings),
        "faults": plan.faults,
        "brush": plan.brush,
        "within": plan.within and _rectangle(plan.within.box, video),
        "margins": _as_shown(plan.margins, video),
        "items": items,
        "chosen": project.chosen if project.marks.item(project.chosen) else None,
        "canUndo": bool(project.history.past),
        "canRedo": bool(project.history.future),
        "calibration": attached.calibration and attached.calibration.name,
        "cameras": attached.cameras,
        "painter": attached.painter and attached.painter.name,
        "plates": [
            {"mode": mode, "frame": frame, "name": file.name}
            for mode, plates in attached.plates.items()
            for frame, file in sorted(plates.items())
        ],
        "edit": plan.edit and _command(plan.edit, project.output_name(plan.edit)),
        "task": task and {"title": task.title, **_progress(task)},
        "renderings": [_rendering(it, project) for it in project.renderings],
        "findings": [
            _finding(it, project)
            for it in project.marks.search.findings
            if it.name in project.marks.listed
        ],
        "news": project.news,
        "notices": [{"id": id, **notice._asdict()} for id, notice in project.notices.items()],
    }


def _video(project: Project) -> Json:
    video = project.video
    return {
        "name": project.source.name,
        "bytes": project.source.path.stat().st_size,
        "size": video.display_size,
        "pixelAspect": float(video.pixel_aspect),
        "frames": video.frame_count,
        "rate": float(video.rate),
        "assumedFov": round(default_camera(*video.display_size).field_of_view[0]),
    }


def _as_shown(sides: Sides, video: Video) -> list[float]:
    left, top, right, bottom = sides
    return [float(left * video.pixel_aspect), top, float(right * video.pixel_aspect), bottom]


def _rectangle(box: Box, video: Video) -> list[float]:
    left, top, right, bottom = _as_shown(box, video)
    return [left, top, right - left, bottom - top]


def _item(item: Item, track: Track | None) -> Json:
    pending = [step for step in track.steps() if not step.is_finished] if track else []
    step = pending[0] if pending else track
    return {
        **asdict(item),
        "name": item.name,
        "runs": _runs(step.frames_shown()) if step and item.clicks else None,
        "progress": _progress(pending[0].progress) if pending and not pending[0].fault else None,
        "fault": pending[0].fault if pending else None,
    }


def _finding(finding: Finding, project: Project) -> Json:
    return {
        "name": finding.name,
        "kind": finding.kind,
        "box": _rectangle(finding.box, project.video),
        "first": finding.frames[0],
        "last": finding.frames[-1],
        "clearest": clearest(finding),
        "isTranslucent": finding.translucent,
        "isApproved": finding.name in project.marks.approved,
    }


def _runs(frames: list[int]) -> list[tuple[int, int]]:
    """The first and last of each run of consecutive frames."""
    groups = (list(group) for _, group in groupby(enumerate(frames), lambda it: it[1] - it[0]))
    return [(group[0][1], group[-1][1]) for group in groups]


def _progress(watch: Stopwatch) -> Json:
    return {
        "stage": watch.stage.title,
        "share": watch.done / watch.total if watch.done and watch.total else None,
        "secondsLeft": watch.seconds_left,
        "remark": watch.stage.remark,
    }


def _command(edit: Edit, output: str) -> Json:
    return {"name": output, "command": edit.command(output), "inputs": edit.input_names(output)}


def _rendering(rendering: Rendering, project: Project) -> Json:
    edit = rendering.edit
    return {
        "id": rendering.id,
        "mode": "remove" if edit.selection else "widen",
        "isPreview": rendering.report is None,
        "isCurrent": edit == project.plan.edit,
        "first": rendering.frames[0],
        "last": rendering.frames[-1],
        "margins": _as_shown(edit.margins, project.video),
        "summary": _summary(rendering),
        **_command(edit, rendering.output.name),
    }


def _summary(rendering: Rendering) -> str:
    if not (report := rendering.report):
        return "The full run draws on more frames, so it often fills more."
    fill = "There was nothing to fill."
    if filled := report.recalled + report.invented + report.restored:
        restored = f", and {report.restored / filled:.0%} restored" if report.restored else ""
        fill = f"{report.recalled / filled:.0%} of the fill was seen in other frames{restored}."
    return " ".join(
        ["{}x{},".format(*report.size), f"{report.frames} frames.", fill, *report.notes]
    )
