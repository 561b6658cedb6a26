"""An evaluation from its inputs to its files."""

import json
import logging
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from outframe.common.errors import OutframeError, OutputError
from outframe.common.progress import Progress
from outframe.datasets.paths import footage_paths
from outframe.evaluation.previews import Previews
from outframe.evaluation.report import html_report
from outframe.evaluation.results import Results
from outframe.evaluation.scoring import Evaluation, Fidelity, Meter, score
from outframe.evaluation.trials import Trial
from outframe.media.publishing import together
from outframe.media.snapshot import Snapshot
from outframe.media.staging import reporting, staged_file

log = logging.getLogger(__name__)

_HOW_TO_GET = {
    "lpips": "It needs weights: give --lpips vgg, --lpips torchvision for AlexNet, or a file.",
    "vfid": "It needs I3D's weights: give --vfid i3d_rgb_imagenet.pt.",
}


def evaluate(
    subject: Results | Trial,
    *,
    lpips: Path | str | None = None,
    vfid: Path | str | None = None,
    device: str | None = None,
    meters: Sequence[Meter] = (),
    json_path: Path | str | None = None,
    report: Path | str | None = None,
    overwrite: bool = False,
    protect: Sequence[Path] = (),
    progress: Progress | None = None,
) -> Evaluation:
    """Do what `outframe eval` does; docs/evaluation.md describes the options.

    `lpips` and `vfid` name those metrics' weights, `meters` are further things to measure, and
    `protect` lists their inputs, which no output may replace.
    """
    if json_path and report and Path(json_path).resolve() == Path(report).resolve():
        raise OutputError(f"{report} is named for both the JSON and the report. Give two files.")
    inputs = [*_files_of(subject), *protect, *(Path(path) for path in (lpips, vfid) if path)]
    outputs = [Path(path) for path in (json_path, report) if path]
    with Snapshot(inputs).watched(), together(outputs), ExitStack() as stack:
        json_file, report_file = (
            stack.enter_context(staged_file(Path(path), overwrite=overwrite, inputs=inputs))
            if path
            else None
            for path in (json_path, report)
        )
        cases, previews = subject.cases(), Previews()
        learned, unavailable = _learned_meters({"lpips": lpips, "vfid": vfid}, device)
        methods = score(
            cases, [Fidelity(), *learned.values(), *meters, *[previews] * bool(report)], progress
        )
        if isinstance(subject, Trial):
            for name, count in subject.gigaflops.items():
                methods[name].means["gflops_per_frame"] = count
        if not any("vfid" in method.means for method in methods.values()):
            unavailable.setdefault("vfid", "It compares sets of videos: give two or more.")
        settings = subject.settings()
        if "lpips" in learned:
            settings["lpips_network"] = learned["lpips"].backbone
        evaluation = Evaluation(settings, methods, unavailable)
        if json_file:
            with reporting(Path(str(json_path))):
                json_file.write_text(json.dumps(evaluation.as_json(), indent=2) + "\n")
        if report_file:
            with reporting(Path(str(report))):
                report_file.write_text(html_report(evaluation, previews.videos), "utf-8")
    return evaluation


def _files_of(subject: Results | Trial) -> list[Path]:
    """Its inputs, and the videos and masks in those that are folders."""
    side = subject.hidden_side if isinstance(subject, Trial) else "outer"
    return [it for path in subject.inputs for it in (path, *footage_paths(path, "test", side))]


def _learned_meters(
    weights: dict[str, Path | str | None], device: str | None
) -> tuple[dict[str, Any], dict[str, str]]:
    """The meters that can be loaded, and for the others the reason why not."""
    meters, unavailable = {}, {}
    for key, source in weights.items():
        if source is None:
            unavailable[key] = _HOW_TO_GET[key]
            continue
        try:
            from outframe.evaluation.learned import Lpips, Vfid

            meters[key] = Lpips(source, device) if key == "lpips" else Vfid(source, device)
        except ModuleNotFoundError as error:
            unavailable[key] = f'It needs {error.name}: run pip install ".[metrics]".'
        except OutframeError as error:
            unavailable[key] = str(error)
        if key in unavailable:
            log.warning("%s is unavailable. %s", key.upper(), unavailable[key])
    return meters, unavailable
