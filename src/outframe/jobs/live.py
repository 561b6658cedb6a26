"""Widening a camera or a stream as it runs."""

import os
import time
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

from outframe.common.errors import InputError
from outframe.common.progress import FILLING
from outframe.expansion import Expander
from outframe.jobs.expand import expand_file
from outframe.jobs.framing import expander_for, lens_of, outliner
from outframe.jobs.render import Report, Tally
from outframe.media.live import LiveSource, check_sink, is_live, is_stream, open_sink, shown
from outframe.media.live.sink import live_encoder
from outframe.media.staging import reporting, staged_file
from outframe.options import AnyWidening, LiveWidening, Name, Widening, keywords_of


@keywords_of(AnyWidening)
def expand_any(source: Name, output: Name, options: AnyWidening) -> Report:
    """Do what `outframe expand` does: `expand_live` for a live source, else `expand_file`."""
    if is_live_run(source, output, options):
        return expand_live(source, output, **LiveWidening.among(vars(options)))
    return expand_file(source, output, **Widening.among(vars(options)))


def is_live_run(source: Name, output: Name, options: AnyWidening) -> bool:
    """Whether the source is live. An output or an option for the other kind is refused."""
    if not is_live(str(source)):
        check_not_streamed(source, output)
        return False
    for name, option in Widening.declared().items():
        if name not in LiveWidening.declared() and getattr(options, name):
            raise InputError(f"{option.flag} is for files, not for a live source. Leave it out.")
    return True


def check_not_streamed(file: Name, output: Name) -> None:
    if is_stream(str(output)):
        raise InputError(
            f"{file} is a file, and only a live source is written to a stream. "
            "Play it into one: ffmpeg -re -i FILE -f mpegts - | outframe expand - -o OUTPUT"
        )


@keywords_of(LiveWidening)
def expand_live(source: Name, output: Name, options: LiveWidening) -> Report:
    """Widen a camera, URL or pipe until it ends or `stop` is set; see docs/live.md.

    A source that stalls or fails raises `InputError`, after the output has been finished.
    `progress` is given a total of 0.
    """
    output, codec, quality = str(output), options.codec, options.quality
    check_sink(output)
    live_encoder(codec, quality)  # refused before an earlier file is replaced
    name = shown(output, "standard output")
    live = LiveSource(str(source), timeout=options.timeout, drop=options.drop, stop=options.stop)
    tally = Tally()
    with ExitStack() as stack:
        # An earlier file is replaced only when the source and the options have proved good.
        with ExitStack() as claim:
            if not is_stream(output):
                staging = staged_file(
                    Path(output), overwrite=options.overwrite, inputs=_inputs(source, options)
                )
                with reporting(Path(output)):
                    claim.enter_context(staging).touch()
            FILLING.report(options.progress, 0, 0)
            if options.engine == "recall":
                _compile()
            clip = stack.enter_context(live).clip()
            expander = expander_for(clip, options, lens_of(clip, options))
        size, started = (expander.camera.width, expander.camera.height), time.perf_counter()
        send = stack.enter_context(open_sink(output, size, clip.rate, codec=codec, quality=quality))
        draw = outliner(expander.hole) if options.outline else None
        annotate = options.annotator(expander) if options.annotator else lambda _, view: view
        fault = None
        try:
            for frame in clip.frames():
                view = annotate(frame, expander.step(frame.rgb(), frame.taken))
                if draw:
                    draw(view.image)
                send(view.image, frame.time)
                tally.add(Tally.of_frame([view]))
                FILLING.report(options.progress, tally.frames, 0)
        except InputError as error:
            fault = error
    if fault:
        raise InputError(
            f"{fault} Until then, {tally.frames} frames went to {name} and "
            f"{live.dropped} were dropped."
        ) from fault
    seconds = time.perf_counter() - started
    return Report(name, tally.frames, size, seconds, tally.recalled, tally.invented, live.dropped)


def _inputs(source: Name, options: LiveWidening) -> list[Path]:
    file = "/dev/stdin" if source == "-" else source
    return [*options.protected, *([Path(file)] if os.path.exists(file) else [])]  # noqa: PTH110


def _compile() -> None:
    """Load the engine's compiled code now, while no frames are being lost."""
    noise = np.random.default_rng(0).integers(0, 256, (24, 40, 3), np.uint8)
    picture, expander = cv2.resize(noise, (160, 96)), Expander()
    for shift in range(3):
        expander.step(picture[:, shift : shift + 128])
