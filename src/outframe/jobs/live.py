"""Widening a camera or a stream as it runs."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from outframe.common.arrays import Doubles
from outframe.common.boxes import Box
from outframe.common.errors import InputError
from outframe.common.progress import FILLING
from outframe.engines import Fill
from outframe.jobs.expand import expand_file
from outframe.jobs.framing import expander_for, lens_of, outliner
from outframe.jobs.maps import MAPS_ENTRIES, save_legend, save_maps
from outframe.jobs.render import Report, Tally
from outframe.jobs.warming import warm_up, warm_up_ahead
from outframe.media.live import LiveSource, check_sink, is_live, is_stream, open_sink, shown
from outframe.media.live.poses import LivePoseOf, PosePipe, match_live
from outframe.media.live.recordings import Recording
from outframe.media.live.sink import live_encoder
from outframe.media.live.source import LiveClip, LiveFrame
from outframe.media.poses import of_camera, read_poses
from outframe.media.staging import frame_stem, reporting
from outframe.media.threads import Background
from outframe.options import AnyWidening, LiveWidening, Name, Widening, keywords_of
from outframe.view import View

log = logging.getLogger(__name__)

_POSELESS_FRAMES = 10  # in a row, before a warning: a feed may start a little late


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
        if options.pixel_format:
            raise InputError(f"{source} is no Video4Linux camera. Leave out --pixel-format.")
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
    return run_live(source, str(output), options, recording_of(source, output, options))


def recording_of(source: Name, output: Name, options: LiveWidening, *more: Name) -> Recording:
    """What a live run will write, with `more` files. None is touched until a frame has come."""
    check_sink(str(output))
    live_encoder(options.codec, options.quality)
    folders = [Path(options.maps)] if options.maps else []
    files = [] if is_stream(str(output)) else [Path(output)]
    files += (Path(it) for it in more)
    piped = "/dev/stdin" if source == "-" else source
    inputs = [*options.protected, *([Path(piped)] if os.path.exists(piped) else [])]  # noqa: PTH110
    return Recording(
        files, dict.fromkeys(folders, MAPS_ENTRIES), overwrite=options.overwrite, inputs=inputs
    )


def run_live(source: Name, output: str, options: LiveWidening, recording: Recording) -> Report:
    live = LiveSource(
        str(source),
        timeout=options.timeout,
        drop=options.drop,
        pixel_format=options.pixel_format,
        stop=options.stop,
    )
    FILLING.report(options.progress, 0, 0)
    warm_up_ahead(options, "uint8")
    tally, fault, start = Tally(), None, None
    with ExitStack() as stack:
        clip = stack.enter_context(live).clip()
        expander = expander_for(clip, options, lens_of(clip, options))
        pose_of = _poses(Path(options.poses), clip, options) if options.poses else lambda _: None
        warm_up(expander, clip.layout.image_type)
        recording.begin()
        if not is_stream(output):
            output = str(recording.place_of(Path(output)))
        size, started = (expander.camera.width, expander.camera.height), time.perf_counter()
        sink = open_sink(output, size, clip.rate, codec=options.codec, quality=options.quality)
        send, save = stack.enter_context(sink), None
        if options.maps:
            save = stack.enter_context(_saving_maps(recording.place_of(Path(options.maps)), size))
        draw = outliner(expander.hole) if options.outline else None
        annotate = options.annotator(expander) if options.annotator else lambda _, view: view
        try:
            for frame in clip.frames():
                view = annotate(frame, expander.step(frame.rgb(), frame.taken, pose_of(frame)))
                if draw:
                    draw(view.image)
                start = frame.time if start is None else start
                send(view.image, frame.time - start)
                if save:
                    save(tally.frames, view)
                tally.add(Tally.of_frame([view]))
                FILLING.report(options.progress, tally.frames, 0)
        except InputError as error:
            fault = error
    name = shown(output, "standard output")
    if fault:
        raise InputError(
            f"{fault} Until then, {tally.frames} frames went to {name} and "
            f"{live.dropped} were dropped."
        ) from fault
    seconds = time.perf_counter() - started
    return Report(name, tally.frames, size, seconds, tally.recalled, tally.invented, live.dropped)


def _poses(path: Path, clip: LiveClip, options: LiveWidening) -> LivePoseOf:
    find: LivePoseOf
    if path.is_fifo():
        find = PosePipe(path)
    else:
        poses = of_camera(
            read_poses(path), path, clip.path, options.calibration, options.camera_name
        )
        find = match_live(poses, path, float(clip.rate))
    missing = 0

    def pose_of(frame: LiveFrame) -> Doubles | None:
        nonlocal missing
        pose = find(frame)
        missing = missing + 1 if pose is None else 0
        if missing == _POSELESS_FRAMES:
            log.warning(
                "%s has no poses for the frames at %.1f s, which are tracked by sight alone.",
                path,
                frame.taken,
            )
        return pose

    return pose_of


@contextmanager
def _saving_maps(folder: Path, size: tuple[int, int]) -> Iterator[Callable[[int, View], None]]:
    def save(number: int, view: View) -> None:
        with reporting(folder):
            save_maps(folder, frame_stem(number), size, [Fill(Box(0, 0, *size), view)])

    with reporting(folder):
        save_legend(folder)
    with Background(in_order=False) as background:
        yield lambda number, view: background.submit(save, number, view)
