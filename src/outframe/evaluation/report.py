"""A report in one HTML file, which loads nothing from anywhere."""

from base64 import b64encode
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader

from outframe.common.messages import printable
from outframe.evaluation import previews
from outframe.evaluation.scoring import Evaluation, VideoScores
from outframe.evaluation.tables import FIGURES, notes_on, tables_of

_PLOTTED = ("psnr", "ssim", "psnr_hole", "ssim_hole", "warp_error", "lpips", "ms_per_frame")
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito's
_MOST_POINTS = 600


def html_report(evaluation: Evaluation, videos: dict[str, bytes]) -> str:
    """`videos` holds an MP4 by the name of its case, for those that have one."""
    methods = evaluation.methods
    cases = [
        {
            "name": printable(scores[0].name),
            "frames": scores[0].means["frames"],
            "video": b64encode(videos.get(scores[0].name, b"")).decode(),
            "plots": [_plot(key, scores) for key in _PLOTTED if key in scores[0].curves],
        }
        for scores in zip(*(method.videos for method in methods.values()), strict=True)
    ]
    environment = Environment(loader=PackageLoader("outframe.evaluation", "."), autoescape=True)
    return environment.get_template("report.html").render(
        settings={k: printable(str(v)) for k, v in evaluation.settings.items() if v is not None},
        tables=tables_of(evaluation),
        notes=notes_on(evaluation),
        methods=list(methods),
        colours=_COLOURS,
        cases=cases,
        previews=previews,
    )


def _plot(key: str, scores: tuple[VideoScores, ...]) -> dict[str, Any]:
    """One line for each method, in a square from 0 to 100."""
    label, decimals, scale = FIGURES[key]
    curves = np.array([video.curves[key] for video in scores]) * scale
    low, high = np.nanmin(curves), np.nanmax(curves)
    lines = []
    for curve in curves:
        frames = np.flatnonzero(~np.isnan(curve))
        if len(frames) > _MOST_POINTS:  # each stretch keeps its extremes, so that no spike is lost
            parts = np.array_split(frames, _MOST_POINTS // 2)
            frames = np.unique([p[[curve[p].argmin(), curve[p].argmax()]] for p in parts])
        across = 100 * frames / max(len(curve) - 1, 1)
        down = 100 * (high - curve[frames]) / (high - low or 1)
        lines.append(" ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, down, strict=True)))
    ends = {"low": f"{low:.{decimals}f}", "high": f"{high:.{decimals}f}"}
    return {"label": label, "lines": lines, **ends}
