"""A report in one HTML file, which loads nothing from anywhere."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader

from outframe.common.messages import printable
from outframe.evaluation import previews
from outframe.evaluation.scoring import Evaluation, Scores, VideoScores
from outframe.evaluation.tables import FIGURES, formatted, notes_on, quoted_tables
from outframe.evaluation.wording import settings_in_words

_PLOTTED = ("psnr", "ssim", "psnr_hole", "ssim_hole", "warp_error", "lpips", "ms_per_frame")
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito's
_MOST_POINTS = 600


class _Score(NamedTuple):
    text: str
    is_best: bool


def html_report(evaluation: Evaluation, videos: dict[str, bytes]) -> str:
    """`videos` holds an MP4 by the name of its case, for those that have one."""
    methods = evaluation.methods
    means = [method.means for method in methods.values()]
    measured = [key for key in FIGURES if any(each.get(key) is not None for each in means)]
    compared = [key for key in _PLOTTED if key in measured]
    cases = [
        {
            "name": printable(scores[0].name),
            "frames": scores[0].means["frames"],
            "scores": {key: _ranked(key, [each.means for each in scores]) for key in compared},
            "video": b64encode(videos.get(scores[0].name, b"")).decode(),
            "plots": [_plot(key, scores) for key in _PLOTTED if key in scores[0].curves],
        }
        for scores in zip(*(method.videos for method in methods.values()), strict=True)
    ]
    environment = Environment(loader=PackageLoader("outframe.evaluation", "."), autoescape=True)
    return environment.get_template("report.html").render(
        figures=FIGURES,
        compared=compared,
        overall={key: _ranked(key, means) for key in measured},
        settings=map(printable, settings_in_words(evaluation.settings)),
        quoted=quoted_tables(evaluation),
        notes=notes_on(evaluation),
        methods=list(methods),
        colours=_COLOURS,
        cases=cases,
        previews=previews,
    )


def _ranked(key: str, by_method: Sequence[Scores]) -> list[_Score]:
    """Those that read the same as the best are marked too, unless all do."""
    texts = [formatted(means, key) for means in by_method]
    values = [float(text) for text in texts if text != "-"]
    best = None
    if (better := FIGURES[key].better) and len(set(values)) > 1:
        best = max(values) if better == "higher" else min(values)
    return [_Score(text, text != "-" and float(text) == best) for text in texts]


def _plot(key: str, scores: tuple[VideoScores, ...]) -> dict[str, Any]:
    """One line for each method, in a square from 0 to 100."""
    _, decimals, scale, _ = FIGURES[key]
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
    return {"key": key, "lines": lines, **ends}
