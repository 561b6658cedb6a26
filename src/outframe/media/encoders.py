"""Choosing the codec and the pixel format for a video file."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from outframe.errors import OutputError
from outframe.media.layout import BT709, LIMITED_RANGE, RGB_MATRIX, UNSPECIFIED, Layout
from outframe.media.painting import is_aligned

CONTAINERS = {
    ".mp4": "mp4",
    ".m4v": "mp4",
    ".mov": "mov",
    ".mkv": "matroska",
    ".webm": "webm",
    ".ts": "mpegts",
    ".gif": "gif",
}
_LONG_GOP_BITS = (8, 10, 12)


@dataclass(frozen=True)
class Encoder:
    """A codec, the layout in which frames are composed, and the format in which it takes them."""

    codec: str
    layout: Layout
    options: dict[str, str] = field(default_factory=dict)
    packed_format: str | None = None  # for a codec that does not take the planes as they are


def choose_encoder(
    path: Path,
    source: Layout,
    size: tuple[int, int],
    *,
    source_codec: str | None = None,
    lossless: bool = False,
    needs_alpha: bool = False,
    square_pixels: bool = True,
) -> Encoder:
    """The encoder that keeps the most of `source`, at `size`, in the container `path` names."""
    container = CONTAINERS[path.suffix.lower()]
    if source.floating:
        raise _cannot(path, "floating-point frames without clipping them", "a folder")
    if container == "matroska" and (lossless or needs_alpha or source_codec == "ffv1"):
        # PyAV cannot give Matroska a pixel aspect; only H.264 and HEVC carry their own.
        if square_pixels:
            return _ffv1(source)
        if needs_alpha or source.alpha or source.bits not in _LONG_GOP_BITS:
            raise _cannot(path, "these frames with pixels that are not square", "a .mov file")
        lossless = True
    if container == "webm" and not square_pixels:
        raise _cannot(path, "pixels that are not square", "an .mp4 or .mkv file")
    if container == "mov" and not lossless and (needs_alpha or source_codec == "prores"):
        return _prores(source, size)
    if needs_alpha:
        raise _cannot(path, "transparency", "a folder, an .mkv file or a lossy .mov file")
    if container == "gif":
        if lossless:
            raise _cannot(path, "more than 256 colours, so it is never lossless", "an .mkv file")
        # With no palette in its header, pieces can be joined.
        return Encoder("gif", Layout("rgb"), {"global_palette": "0"}, "pal8")
    if container == "webm" and source.bits > 8:
        raise _cannot(path, f"{source.bits} bits a sample", "an .mkv or .mp4 file")
    layout = _long_gop_layout(path, source, lossless)
    if container == "webm":
        quality = {"lossless": "1"} if lossless else {"crf": "12"}
        speed = {"deadline": "realtime", "cpu-used": "7", "row-mt": "1"}
        return Encoder("libvpx-vp9", layout, quality | speed)
    if not is_aligned(size, layout) or layout.chroma_step == (1, 2):
        layout = replace(layout, chroma_step=(1, 1))  # x264 and x265 take neither
    if layout.bits > 8:
        # With B-frames, x265 gives clips of one or two frames broken decoding times. Its note of
        # the machine and settings would make the headers of pieces differ.
        settings = f"log-level=none:info=0:bframes=0:{'lossless=1' if lossless else 'crf=14'}"
        return Encoder("libx265", layout, {"preset": "ultrafast", "x265-params": settings})
    options = {"preset": "superfast"} | ({"qp": "0"} if lossless else {"crf": "15"})
    if layout.model == "rgb":
        return Encoder("libx264rgb", layout, options, "bgr0")
    return Encoder("libx264", layout, options)


def _long_gop_layout(path: Path, source: Layout, lossless: bool) -> Layout:
    """The nearest layout that H.264, HEVC and VP9 have."""
    if lossless and (source.bits not in _LONG_GOP_BITS or source.alpha):
        what = "transparency" if source.alpha else f"{source.bits} bits a sample"
        raise _cannot(path, f"{what} without loss", "an .mkv file or a folder")
    if lossless:
        return replace(source, model="rgb", matrix=RGB_MATRIX) if source.model == "grey" else source
    layout = replace(_as_yuv(source, (2, 2)), alpha=False)
    return layout if layout.bits in (8, 12) else replace(layout, bits=10)


def _as_yuv(source: Layout, chroma_step: tuple[int, int]) -> Layout:
    """`source` if it is YUV; otherwise what every player expects, tagged as such."""
    if source.model == "yuv":
        return source
    return replace(
        source,
        model="yuv",
        chroma_step=chroma_step,
        matrix=BT709,
        range=LIMITED_RANGE,
        primaries=BT709 if source.primaries == UNSPECIFIED else source.primaries,
        transfer=BT709 if source.transfer == UNSPECIFIED else source.transfer,
    )


def _ffv1(source: Layout) -> Encoder:
    packed = ("bgra" if source.alpha else "bgr0") if source.model == "rgb" else None
    return Encoder("ffv1", source, {"level": "3", "g": "1"}, packed if source.bits == 8 else None)


def _prores(source: Layout, size: tuple[int, int]) -> Encoder:
    full = source.alpha or source.chroma_step == (1, 1)
    layout = replace(_as_yuv(source, (1, 1)), bits=10, chroma_step=(1, 1) if full else (2, 1))
    # The faster one refuses an odd width, which in a rotated video is the height as shown.
    codec = "prores_ks" if size[0] % 2 or size[1] % 2 else "prores_aw"
    return Encoder(codec, layout, {"profile": "4" if full else "3"})  # 4444, or 422 HQ


def _cannot(path: Path, what: str, instead: str) -> OutputError:
    return OutputError(f"{path} cannot hold {what}. Write {instead} instead.")
