"""Writing a clip back with some of its pixels changed, or inside a larger canvas."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from outframe.errors import OutputError
from outframe.media.clip import Clip, check_size
from outframe.media.encoders import CONTAINERS, choose_encoder
from outframe.media.folder_output import FolderOutput, frame_names
from outframe.media.frame import Frame
from outframe.media.layout import RGB_MATRIX, Layout
from outframe.media.orientation import UPRIGHT
from outframe.media.painting import Patch, clear, is_aligned, paint, place
from outframe.media.staging import reporting, staged_file, staged_folder
from outframe.media.threads import Background
from outframe.media.video import Video
from outframe.media.video_output import VideoOutput, open_video_output

log = logging.getLogger(__name__)

Write = Callable[[Frame, Iterable[Patch]], None]


@contextmanager
def open_writer(
    path: Path | str,
    clip: Clip,
    *,
    margins: tuple[int, int, int, int] = (0, 0, 0, 0),
    lossless: bool = False,
    layer: bool = False,
    overwrite: bool = False,
    protect: Iterable[Path] = (),
) -> Iterator[Write]:
    """Yield `write(frame, patches)`, to be called with each frame of `clip` in order.

    Whatever cannot be written is refused on entry. Frames are encoded on another thread, so
    leave a patch's arrays alone afterwards. `path` appears only if the block succeeds.

    Args:
        path: A video file, or a folder if it has no suffix.
        margins: Pixels added left, top, right and bottom. Patches are placed in this canvas.
        lossless: Keep every unchanged sample exactly. A folder is never compressed with loss.
        layer: Write the patches alone, on transparency.
        protect: Other inputs, such as masks, that must not be overwritten.
    """
    path, (left, top, right, bottom) = Path(path), margins
    size = clip.size[0] + left + right, clip.size[1] + top + bottom
    check_size("The output", size)
    inputs = [clip.path, *clip.files, *protect]
    layout = _with_alpha(clip.layout) if layer else clip.layout
    output: VideoOutput | FolderOutput

    def compose(frame: Frame, patches: list[Patch]) -> None:
        canvas = output.blank()
        if layer or any(margins) or canvas.layout.alpha:
            clear(canvas, opaque=not layer)
        if not layer:
            place(canvas, frame, (left, top))
        for patch in patches:
            paint(canvas, patch, exact=lossless, matte=layer)
        with reporting(path):
            output.save(frame.time, frame.duration)

    with ExitStack() as stack:
        if is_video_name(path):
            if lossless and not is_aligned((left, top), layout):
                layout = replace(layout, chroma_step=(1, 1))
            file = stack.enter_context(staged_file(path, overwrite=overwrite, inputs=inputs))
            output = stack.enter_context(
                _open_video(file, path, clip, layout, size, lossless, layer)
            )
        else:
            names = frame_names(clip)
            staging = staged_folder(path, names, overwrite=overwrite, inputs=inputs)
            output = FolderOutput(stack.enter_context(staging), names, layout, size)
        pictures_only = not is_video_name(path) or path.suffix.lower() == ".gif"
        if pictures_only and isinstance(clip, Video) and clip.has_other_tracks:
            log.warning(
                "%s takes pictures only, not the sound or subtitles of %s.", path, clip.path
            )
        background = stack.enter_context(Background())
        yield lambda frame, patches: background.submit(compose, frame, list(patches))


def is_video_name(path: Path) -> bool:
    """Whether an output is a video file and not a folder."""
    if path.suffix.lower() in CONTAINERS:
        return True
    # "shot.v2" is a likelier folder than a format; "out.avi" is not.
    if path.suffix[1:].isalpha() and not path.is_dir():
        raise OutputError(
            f"{path} names a format that outframe does not write. End it in "
            f"{', '.join(CONTAINERS)}, or leave the suffix off for a folder of frames."
        )
    return False


def _with_alpha(layout: Layout) -> Layout:
    """The nearest layout that every format with transparency has."""
    if layout.floating:
        return replace(layout, model="rgb", alpha=True)
    bits = layout.bits if layout.bits in (8, 10) else 16
    if layout.model == "grey":
        return replace(layout, model="rgb", matrix=RGB_MATRIX, bits=bits, alpha=True)
    return replace(layout, bits=bits, chroma_step=(1, 1), alpha=True)


@contextmanager
def _open_video(
    file: Path,
    path: Path,
    clip: Clip,
    layout: Layout,
    size: tuple[int, int],
    lossless: bool,
    layer: bool,
) -> Iterator[VideoOutput]:
    source = clip if isinstance(clip, Video) else None
    can_rotate = path.suffix.lower() not in (".ts", ".gif")
    orientation = source.orientation if source and can_rotate else UPRIGHT
    if orientation != UPRIGHT and not is_aligned(size, layout):
        layout = replace(layout, chroma_step=(1, 1))  # mirroring would shift the chroma grid
    encoder = choose_encoder(
        path,
        orientation.turn_layout(layout),
        orientation.turn(size),
        source_codec=source.codec if source else None,
        lossless=lossless,
        needs_alpha=layer,
        square_pixels=clip.pixel_aspect == 1,
    )
    if clip.layout.alpha and not encoder.layout.alpha and not (source and source.codec == "gif"):
        log.warning("%s does not keep the transparency of %s.", path, clip.path)
    with open_video_output(file, path, encoder, size, clip.rate, source, orientation) as output:
        yield output
