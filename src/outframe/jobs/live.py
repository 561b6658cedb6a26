"""Widening a camera or a stream as it runs."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from outframe.common.errors import InputError
from outframe.expansion import Expander
from outframe.jobs.expand import Annotate
from outframe.jobs.framing import Framing, outliner
from outframe.jobs.render import Progress, Report, Tally
from outframe.media.live import LiveSource, check_sink, is_stream, open_sink, shown
from outframe.media.live.sink import live_encoder
from outframe.media.staging import reporting, staged_file


def expand_live(
    source: Path | str,
    output: Path | str,
    *,
    timeout: float = 10,
    drop: bool = True,
    stop: threading.Event | None = None,
    outline: bool = False,
    codec: str | None = None,
    quality: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    annotator: Callable[[Expander], Annotate] | None = None,
    **options: Any,
) -> Report:
    """Widen a camera, URL or pipe until it ends or `stop` is set; see docs/live.md.

    A source that stalls or fails raises `InputError`, after the output has been finished.
    `progress` is given a total of 0, and the other `options` are those of `Framing`.
    """
    framing, output = Framing(**options), str(output)
    check_sink(output)
    live_encoder(codec, quality)  # refused before an earlier file is replaced
    name = shown(output, "standard output")
    live = LiveSource(str(source), timeout=timeout, drop=drop, stop=stop)
    tally = Tally()
    with ExitStack() as stack:
        # An earlier file is replaced only when the source and the options have proved good.
        with ExitStack() as claim:
            if not is_stream(output):
                staging = staged_file(
                    Path(output), overwrite=overwrite, inputs=_inputs(framing, source)
                )
                with reporting(Path(output)):
                    claim.enter_context(staging).touch()
            if progress:
                progress(0, 0)
            if framing.engine == "recall":
                _compile()
            clip = stack.enter_context(live).clip()
            expander = framing.expander(clip, framing.lens(clip))
        size, started = (expander.camera.width, expander.camera.height), time.perf_counter()
        send = stack.enter_context(open_sink(output, size, clip.rate, codec=codec, quality=quality))
        draw = outliner(expander.hole) if outline else None
        annotate = annotator(expander) if annotator else lambda _, view: view
        fault = None
        try:
            for frame in clip.frames():
                view = annotate(frame, expander.step(frame.rgb(), frame.taken))
                if draw:
                    draw(view.image)
                send(view.image, frame.time)
                tally.add(Tally.of_frame([view]))
                if progress:
                    progress(tally.frames, 0)
        except InputError as error:
            fault = error
    if fault:
        raise InputError(
            f"{fault} Until then, {tally.frames} frames went to {name} and "
            f"{live.dropped} were dropped."
        ) from fault
    seconds = time.perf_counter() - started
    return Report(name, tally.frames, size, seconds, tally.recalled, tally.invented, live.dropped)


def _inputs(framing: Framing, source: Path | str) -> list[Path]:
    file = "/dev/stdin" if source == "-" else source
    return [*framing.files, *([Path(file)] if os.path.exists(file) else [])]  # noqa: PTH110


def _compile() -> None:
    """Load the engine's compiled code now, while no frames are being lost."""
    noise = np.random.default_rng(0).integers(0, 256, (24, 40, 3), np.uint8)
    picture, expander = cv2.resize(noise, (160, 96)), Expander()
    for shift in range(3):
        expander.step(picture[:, shift : shift + 128])
