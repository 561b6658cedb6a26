"""Writing a folder of frames."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import islice, repeat
from pathlib import Path

import cv2
import numpy as np

from outframe.common.arrays import Array, as_type
from outframe.common.errors import OutputError
from outframe.media.clip import Clip
from outframe.media.frame import Frame
from outframe.media.layout import Layout
from outframe.media.pictures.animation import Animation
from outframe.media.pictures.header import Header
from outframe.media.pictures.library import PictureFile, open_picture
from outframe.media.pictures.rewriting import Rewriting, convert
from outframe.media.sequence import Pages, Pictures, Sequence
from outframe.media.staging import frame_stem, link_files
from outframe.media.stills import kind_of, write_pixels

log = logging.getLogger(__name__)

# The formats that are written without loss, by OpenImageIO's names.
_FORMATS = {
    ".png": "png",
    ".tif": "tiff",
    ".exr": "openexr",
    ".dpx": "dpx",
    ".tga": "targa",
    ".sgi": "sgi",
    ".jp2": "jpeg2000",
    ".iff": "iff",
    ".hdr": "hdr",
    ".pfm": "pnm",
}
_OPAQUE = (".hdr", ".pfm")
_LEAST_JPEG_2000 = 32  # pixels a side; OpenImageIO writes a smaller one as a broken file
_MOST_NAMED = 12

_Source = tuple[AbstractContextManager[PictureFile | None], Header | None]


class FolderOutput:
    """An open folder. Paint the planes of `blank()`, then call what `saver()` gives.

    Those calls may run side by side, unless the frames `share_a_source`.
    """

    def __init__(
        self,
        folder: Path,
        clip: Clip,
        source: Layout,
        margins: tuple[int, int, int, int],
        *,
        layer: bool,
        start: int = 0,
    ) -> None:
        left, top, right, bottom = margins
        names, kind = frame_names(clip), _output_kind(clip)
        if layer and kind in _OPAQUE:
            raise OutputError(
                f"A layer needs transparency, which the {kind} files of {clip.path} cannot hold. "
                "Convert them to EXR, or leave --layer out."
            )
        self._paths = (folder / name for name in names[start:])
        self._folder, self._margins, self._layer = folder, margins, layer
        self._size = clip.size[0] + left + right, clip.size[1] + top + bottom
        self._sources, self._format = _sources(clip, start), _FORMATS[kind]
        self.share_a_source = isinstance(clip, Pages | Animation)
        headers = clip.headers if isinstance(clip, Pictures) else ()
        self._layout = Layout(
            "grey" if source.model == "grey" and not source.alpha else "rgb",
            bits=clip.layout.bits if headers else 8 * source.sample_type.itemsize,
            floating=source.floating,
            alpha=source.alpha,
        )
        # A frame has no layout for grey with alpha, so it is painted as RGB.
        is_grey = {len(header.channels.colour) for header in headers} == {1} and not layer
        is_grey = self._layout.model == "grey" or (is_grey and kind not in (".jp2", ".dpx"))
        self._order = ([0] if is_grey else [2, 0, 1]) + [3] * source.alpha

    def blank(self) -> Frame:
        shape, layout = self._size[::-1], self._layout
        self._next = Frame(tuple(np.empty(shape, layout.sample_type) for _ in layout.steps), layout)
        return self._next

    def saver(self) -> Callable[[], None]:
        return partial(self._save, self._next, next(self._paths), next(self._sources))

    def _save(self, frame: Frame, path: Path, source: _Source) -> None:
        opening, header = source
        samples = _interleaved([frame.planes[index] for index in self._order])
        with opening as picture:
            self._write(path, samples, picture, header)

    def _write(
        self, path: Path, samples: Array, picture: PictureFile | None, header: Header | None
    ) -> None:
        layout = self._layout
        if self._layer and self._is_premultiplied(picture, header):
            colours = samples[..., :-1] * (samples[..., -1:] / np.float32(layout.peak))
            samples[..., :-1] = as_type(colours, samples.dtype)
        if picture is None:
            write_pixels(path, samples)
        elif header is None or header.format != self._format:
            convert(path, samples, layout, picture, self._format)
        else:
            Rewriting.of(picture, header, samples, layout, self._margins, self._layer).write(path)

    def _is_premultiplied(self, source: PictureFile | None, header: Header | None) -> bool:
        """EXR always is, and a TIFF if its source was."""
        if source and header and header.format == self._format == "tiff" and header.layout.alpha:
            return not source.spec(0).get_int_attribute("oiio:UnassociatedAlpha")
        return self._format == "openexr"

    def append(self, pieces: Iterable[Path]) -> None:
        """Take over the frames in other folders, instead of painting any."""
        link_files(pieces, self._folder)


def warn_of_pictures(path: Path, clip: Clip, *, to_folder: bool, layer: bool) -> None:
    """Log what the output at `path` leaves out of a clip's pictures, or copies unfilled."""
    if not isinstance(clip, Pictures):
        return
    names = list(dict.fromkeys(name for header in clip.headers for name in header.unfilled))
    more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
    others = [f"the other channels ({', '.join(islice(names, _MOST_NAMED))}{more})"] * bool(names)
    if not layer and any(header.overscan for header in clip.headers):
        others.append("the pixels outside the display window")
    profile = clip.headers[0].profile
    if not to_folder and profile and "sRGB" not in profile:
        others.append(f"the colour profile ({profile})")
    if others and to_folder:
        log.warning("%s takes %s of %s unfilled.", path, " and ".join(others), clip.path)
    elif others:
        log.warning("%s does not keep %s of %s.", path, " or ".join(others), clip.path)
    if to_folder and clip.headers[0].format == "cineon":
        log.warning("%s takes the Cineon frames of %s as DPX, without headers.", path, clip.path)


def frame_stems(clip: Clip) -> list[str]:
    """What the frames of `clip` are called in an output folder: a sequence keeps its names."""
    if isinstance(clip, Sequence):
        return [file.stem for file in clip.files]
    return [frame_stem(index) for index in range(clip.frame_count)]


def frame_names(clip: Clip) -> list[str]:
    """`frame_stems` with the suffix of a lossless format: the clip's own, where it is one."""
    kind = _output_kind(clip)
    if isinstance(clip, Sequence) and kind == kind_of(clip.files[0]):
        return [file.name for file in clip.files]
    return [stem + kind for stem in frame_stems(clip)]


def _output_kind(clip: Clip) -> str:
    kind = kind_of(clip.files[0]) if isinstance(clip, Pictures) else None
    if kind == ".cin":  # which OpenImageIO only reads
        return ".dpx"
    if kind in _FORMATS and not (kind == ".jp2" and min(clip.size) < _LEAST_JPEG_2000):
        return kind
    return ".exr" if clip.layout.floating else ".png"


def _sources(clip: Clip, start: int) -> Iterator[_Source]:
    """The pictures whose attributes the frames take, if any. An animation's are the same."""
    if isinstance(clip, Sequence):
        yield from zip(map(open_picture, clip.files[start:]), clip.headers[start:], strict=True)
    elif isinstance(clip, Pages):
        with open_picture(clip.files[0]) as picture:
            yield from ((nullcontext(picture), header) for header in clip.headers[start:])
    elif isinstance(clip, Animation):
        with open_picture(clip.path) as picture:
            yield from repeat((nullcontext(picture), None))
    else:
        yield from repeat((nullcontext(), None))


def _interleaved(planes: list[Array]) -> Array:
    """OpenCV is quicker at this than NumPy, and only moves bytes, so halves pass as integers."""
    merged = cv2.merge([it.view(np.uint16) if it.itemsize == 2 else it for it in planes])
    return np.atleast_3d(merged.view(planes[0].dtype))
