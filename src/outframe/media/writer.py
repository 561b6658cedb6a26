"""Writing a clip back with some of its pixels changed, or inside a larger canvas."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from outframe.errors import OutputError
from outframe.media.clip import Clip, check_size
from outframe.media.encoders import CONTAINERS, Encoder, choose_encoder
from outframe.media.folder_output import FolderOutput, frame_names, warn_of_pictures
from outframe.media.frame import Frame
from outframe.media.layout import RGB_MATRIX, Layout
from outframe.media.orientation import UPRIGHT, Orientation
from outframe.media.painting import Patch, clear, is_aligned, paint, place
from outframe.media.staging import reporting, staged_file, staged_folder
from outframe.media.threads import Background
from outframe.media.video import Video
from outframe.media.video_output import VideoOutput, open_video_output, open_video_piece

log = logging.getLogger(__name__)

Write = Callable[[Frame, Iterable[Patch]], None]
Output = VideoOutput | FolderOutput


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
    target = Target.of(Path(path), clip, margins, lossless=lossless, layer=layer)
    with target.opened(overwrite, protect) as output, target.painting(output) as write:
        target.warn()
        yield write


@dataclass(frozen=True)
class Target:
    """How a clip is written to `path`: at once, or in pieces that are joined later."""

    path: Path
    clip: Clip
    margins: tuple[int, int, int, int]
    size: tuple[int, int]
    lossless: bool
    layer: bool
    layout: Layout
    encoder: Encoder | None  # None for a folder
    orientation: Orientation
    notes: tuple[str, ...] = ()  # sentences on what is converted

    @classmethod
    def of(
        cls,
        path: Path,
        clip: Clip,
        margins: tuple[int, int, int, int],
        *,
        lossless: bool,
        layer: bool,
    ) -> "Target":
        left, top, right, bottom = margins
        size = clip.size[0] + left + right, clip.size[1] + top + bottom
        check_size("The output", size)
        layout = _with_alpha(clip.layout) if layer else clip.layout
        source, encoder, orientation = _video(clip), None, UPRIGHT
        if is_video_name(path):
            if source and path.suffix.lower() not in (".ts", ".gif"):
                orientation = source.orientation
            mirrored = orientation != UPRIGHT and not is_aligned(size, layout)
            if mirrored or (lossless and not is_aligned((left, top), layout)):
                layout = replace(layout, chroma_step=(1, 1))  # or the chroma grid would shift
            encoder = choose_encoder(
                path,
                orientation.turn_layout(layout),
                orientation.turn(size),
                source_codec=source.codec if source else None,
                lossless=lossless,
                needs_alpha=layer,
                square_pixels=clip.pixel_aspect == 1,
            )
        return cls(path, clip, margins, size, lossless, layer, layout, encoder, orientation)

    def warn(self) -> None:
        """Log what the output will not keep."""
        path, clip, source, encoder = self.path, self.clip, _video(self.clip), self.encoder
        warn_of_pictures(path, clip, to_folder=encoder is None, layer=self.layer)
        is_gif = source is not None and source.codec == "gif"
        if encoder and clip.layout.alpha and not encoder.layout.alpha and not is_gif:
            log.warning("%s does not keep the transparency of %s.", path, clip.path)
        if (not encoder or encoder.codec == "gif") and source and source.has_other_tracks:
            log.warning(
                "%s takes pictures only, not the sound or subtitles of %s.", path, clip.path
            )

    @contextmanager
    def opened(self, overwrite: bool, protect: Iterable[Path]) -> Iterator[Output]:
        """The whole output. It appears if the block succeeds."""
        path, clip = self.path, self.clip
        inputs = [clip.path, *clip.files, *protect]
        if self.encoder:
            form = self.encoder, self.size, clip.rate, _video(clip), self.orientation
            with (
                staged_file(path, overwrite=overwrite, inputs=inputs) as file,
                open_video_output(file, path, *form) as output,
            ):
                yield output
        else:
            with staged_folder(path, self._names, overwrite=overwrite, inputs=inputs) as folder:
                yield FolderOutput(folder, clip, self.layout, self.margins, layer=self.layer)

    @contextmanager
    def piece(self, folder: Path, start: int) -> Iterator[Output]:
        """An output for the frames from `start` on, in a new folder, to `append` to the whole."""
        with reporting(self.path):
            folder.mkdir()
        if self.encoder:
            form = self.encoder, self.size, self.clip.rate, _video(self.clip), self.orientation
            with open_video_piece(folder, self.path, *form) as output:
                yield output
        else:
            yield FolderOutput(
                folder, self.clip, self.layout, self.margins, layer=self.layer, start=start
            )

    @contextmanager
    def painting(self, output: Output) -> Iterator[Write]:
        """Yield `write(frame, patches)`, which composes and saves on another thread."""

        def compose(frame: Frame, patches: list[Patch]) -> None:
            canvas = output.blank()
            if self.layer or any(self.margins) or canvas.layout.alpha:
                clear(canvas, opaque=not self.layer)
            if not self.layer:
                place(canvas, frame, self.margins[:2])
            for patch in patches:
                paint(canvas, patch, exact=self.lossless, matte=self.layer)
            with reporting(self.path):
                output.save(frame.time, frame.duration)

        with Background() as background:
            yield lambda frame, patches: background.submit(compose, frame, list(patches))

    @cached_property
    def _names(self) -> list[str]:
        return frame_names(self.clip)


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


def _video(clip: Clip) -> Video | None:
    return clip if isinstance(clip, Video) else None
