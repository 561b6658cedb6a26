"""Writing a clip back with some of its pixels changed, or inside a larger canvas."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from outframe.common.arrays import Mask
from outframe.common.errors import OutputError
from outframe.media.clip import Clip, check_size
from outframe.media.encoders import CONTAINERS
from outframe.media.folder_output import FolderOutput, frame_names, warn_of_pictures
from outframe.media.frame import Frame
from outframe.media.layout import RGB_MATRIX, Layout
from outframe.media.painting import Patch, clear, paint, place
from outframe.media.pictures.library import open_picture
from outframe.media.sequence import Sequence
from outframe.media.signalling import CaptionedFrame
from outframe.media.staging import reporting, staged_file, staged_folder
from outframe.media.stills import overscan_of
from outframe.media.threads import Background
from outframe.media.video_output import VideoForm, VideoOutput, open_video_output, open_video_piece
from outframe.media.video_plan import losses, plan_video, spliced, with_chroma_by_field

log = logging.getLogger(__name__)

Write = Callable[[Frame, Iterable[Patch]], None]
Output = VideoOutput | FolderOutput


@contextmanager
def open_writer(
    path: Path | str,
    clip: Clip,
    *,
    margins: tuple[int, int, int, int] = (0, 0, 0, 0),
    codec: str | None = None,
    quality: int | None = None,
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
        codec: A video's codec, such as "hevc" or "prores_lt". By default an editing codec is kept.
        quality: The CRF of H.264, HEVC, AV1 or VP9.
        lossless: Keep every unchanged sample exactly. A folder is never compressed with loss.
        layer: Write the patches alone, on transparency.
        protect: Other inputs, such as masks, that must not be overwritten.
    """
    target = Target.of(
        Path(path), clip, margins, lossless=lossless, layer=layer, codec=codec, quality=quality
    )
    with target.opened(overwrite, protect) as output, target.painting(output) as write:
        target.warn()
        for note in target.notes:
            log.info("%s", note)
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
    video: VideoForm | None  # None for a folder

    @classmethod
    def of(
        cls,
        path: Path,
        clip: Clip,
        margins: tuple[int, int, int, int],
        *,
        lossless: bool,
        layer: bool,
        codec: str | None = None,
        quality: int | None = None,
    ) -> "Target":
        left, top, right, bottom = margins
        size = clip.size[0] + left + right, clip.size[1] + top + bottom
        check_size("The output", size)
        layout = _with_alpha(clip.layout) if layer else clip.layout
        video = None
        if is_video_name(path):
            video = plan_video(
                path,
                clip,
                layout,
                margins,
                lossless=lossless,
                layer=layer,
                codec=codec,
                quality=quality,
            )
        elif codec or quality is not None:
            raise OutputError(
                f"{path} is a folder, whose pictures lose nothing. Leave out --codec and "
                "--quality, or name a video."
            )
        return cls(path, clip, margins, size, lossless, layer, layout, video)

    def only_editing(self, frames: range) -> "Target":
        """The same, copying other frames if it can. Then it takes only pieces, of `encoded`."""
        return replace(self, video=spliced(self.video, frames)) if self.video else self

    @property
    def encoded(self) -> range:
        """The numbers of the frames that it is to be given."""
        splice = self.video and self.video.splice
        return splice.encoded if splice else range(sys.maxsize)

    @property
    def copied(self) -> int:
        """How many frames it takes from the source as they are."""
        return self.video.splice.copied if self.video and self.video.splice else 0

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on what is converted."""
        notes = tuple(self.video.tracks.notes) if self.video else ()
        if self.copied:
            first, last = self.encoded[0], self.encoded[-1]
            notes += (f"Frames {first}-{last} were encoded, and the rest copied.",)
        return notes

    def overscan(self, number: int) -> Mask | None:
        """Where the margins of a frame take the source's own pixels, whatever is painted there."""
        clip, has_margins = self.clip, any(self.margins) and not (self.video or self.layer)
        if not (has_margins and isinstance(clip, Sequence) and clip.headers[number].overscan):
            return None
        with open_picture(clip.files[number]) as picture:
            return overscan_of(picture, clip.headers[number], self.margins)

    def warn(self) -> None:
        """Log what the output will not keep."""
        path, clip = self.path, self.clip
        warn_of_pictures(path, clip, to_folder=self.video is None, layer=self.layer)
        if lost := losses(clip, self.video):
            log.warning(
                "%s takes the pictures of %s, but not %s.", path, clip.path, "; ".join(lost)
            )

    @contextmanager
    def opened(self, overwrite: bool, protect: Iterable[Path]) -> Iterator[Output]:
        """The whole output. It appears if the block succeeds."""
        path, clip = self.path, self.clip
        inputs = [clip.path, *clip.files, *protect]
        if self.video:
            with (
                staged_file(path, overwrite=overwrite, inputs=inputs) as file,
                open_video_output(file, self.video) as output,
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
        if self.video:
            with open_video_piece(folder, self.video) as output:
                yield output
        else:
            yield FolderOutput(
                folder, self.clip, self.layout, self.margins, layer=self.layer, start=start
            )

    @contextmanager
    def painting(self, output: Output) -> Iterator[Write]:
        """Yield `write(frame, patches)`, which composes and saves on other threads."""
        by_fields = self.video is not None and self.video.has_fields_in_rows

        def compose(frame: Frame, patches: list[Patch]) -> None:
            canvas = output.blank()
            if by_fields and frame.layout.chroma_step == (2, 2) != canvas.layout.chroma_step:
                frame = with_chroma_by_field(frame)
            if isinstance(output, VideoOutput) and isinstance(frame, CaptionedFrame):
                output.caption(frame.captions)
            if self.layer or any(self.margins) or canvas.layout.alpha:
                clear(canvas, opaque=not self.layer)
            if not self.layer:
                place(canvas, frame, self.margins[:2])
            for patch in patches:
                paint(canvas, patch, exact=self.lossless, matte=self.layer)
            if isinstance(output, VideoOutput):
                save(partial(output.save, frame.time, frame.duration))
            else:
                files.submit(save, output.saver())

        def save(saver: Callable[[], None]) -> None:
            with reporting(self.path):
                saver()

        in_order = isinstance(output, VideoOutput) or output.share_a_source
        with Background(in_order=in_order) as files, Background() as background:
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
