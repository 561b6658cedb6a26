"""An evaluation as tables of plain text, for the terminal and the report alike."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from outframe.common.messages import printable
from outframe.evaluation.metrics import IDENTICAL_DB
from outframe.evaluation.published import COLUMNS, quoted_for
from outframe.evaluation.scoring import Evaluation, Scores


class Figure(NamedTuple):
    label: str
    decimals: int
    scale: float = 1
    better: Literal["higher", "lower"] | None = None


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: list[list[str]]


FIGURES = {
    "psnr": Figure("PSNR", 2, better="higher"),
    "ssim": Figure("SSIM", 4, better="higher"),
    "psnr_hole": Figure("PSNR in hole", 2, better="higher"),
    "ssim_hole": Figure("SSIM in hole", 4, better="higher"),
    "warp_error": Figure("Warp error x100", 4, 100, better="lower"),
    "warp_error_truth": Figure("Warp error x100 of the truth", 4, 100),
    "lpips": Figure("LPIPS", 4, better="lower"),
    "vfid": Figure("VFID", 3, better="lower"),
    "miou_seen": Figure("mIoU seen, %", 2, 100, better="higher"),
    "miou_unseen": Figure("mIoU unseen, %", 2, 100, better="higher"),
    "miou": Figure("mIoU overall, %", 2, 100, better="higher"),
    "unseen_objects": Figure("Objects mostly unseen", 0),
    "unseen_recall": Figure("Their recall, %", 1, 100, better="higher"),
    "false_alarms": Figure("False alarms a frame", 3, better="lower"),
    "unseen_recall_kept": Figure("Recall with tracking, %", 1, 100, better="higher"),
    "false_alarms_kept": Figure("False alarms with tracking", 3, better="lower"),
    "ms_per_frame": Figure("ms a frame", 1, better="lower"),
    "gflops_per_frame": Figure("GFLOPs a frame", 1, better="lower"),
    "frames": Figure("Frames", 0),
}
_PER_VIDEO = ("psnr", "ssim", "psnr_hole", "warp_error")


def tables_of(evaluation: Evaluation) -> list[Table]:
    """The videos' scores if there are several, the means, and what the paper reports."""
    methods, tables = evaluation.methods, []
    found = {key for method in methods.values() for key in method.means}
    for name, method in methods.items():
        if len(method.videos) > 1:
            keys = [key for key in _PER_VIDEO if key in found]
            rows = [
                [printable(video.name), *(formatted(video.means, key) for key in keys)]
                for video in method.videos
            ]
            header = ["Video", *(FIGURES[key].label for key in keys)]
            tables.append(Table(f"Measured by video: {name}", header, rows))
    rows = [
        [figure.label, *(formatted(method.means, key) for method in methods.values())]
        if key in found
        else [figure.label, *["unavailable"] * len(methods)]
        for key, figure in FIGURES.items()
        if key in found or key in evaluation.unavailable
    ]
    tables.append(Table("Measured", ["", *methods], rows))
    return [*tables, *quoted_tables(evaluation)]


def quoted_tables(evaluation: Evaluation) -> list[Table]:
    if not (quoted := quoted_for(evaluation.settings)):
        return []
    title = f"Quoted from the FlowLens paper, not measured here: {quoted[0]}"
    return [Table(title, COLUMNS, quoted[1])]


def notes_on(evaluation: Evaluation) -> list[str]:
    notes = [
        f"{FIGURES[key].label} is unavailable. {printable(reason)}"
        for key, reason in evaluation.unavailable.items()
    ]
    if network := evaluation.settings.get("lpips_network"):
        notes.append(f"LPIPS is on {network}. Compare it only with figures on that network.")
    for name, method in evaluation.methods.items():
        if count := method.means["identical_frames"]:
            notes.append(f"{count} frames of {name} equal the truth: {IDENTICAL_DB:g} dB each.")
    return notes


def formatted(means: Scores, key: str) -> str:
    _, decimals, scale, _ = FIGURES[key]
    return "-" if means.get(key) is None else f"{means[key] * scale:.{decimals}f}"
