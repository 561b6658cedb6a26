"""The settings of each video encoder, for frames of a given kind."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import av

from outframe.common.errors import OutputError
from outframe.media.layout import BT709, FULL_RANGE, LIMITED_RANGE, RGB_MATRIX, UNSPECIFIED, Layout
from outframe.media.painting import is_aligned
from outframe.media.signalling import Signalling

PRORES_PROFILES = ("proxy", "lt", "422", "hq", "4444", "xq")  # by FFmpeg's number
DNXHR_PROFILES = ("lb", "sq", "hq", "hqx", "444")
_DNXHD_RATES = {(1920, 1080): "185M", (1280, 720): "90M"}  # these name its best class at any fps
_DNXHR_VOLUME_BYTE = 0x2C
_DNXHR_VOLUMES = {BT709: 0, 9: 1, 10: 2}  # by matrix; the other two are those of BT.2020
_AS_FIELDS = {"flags": "+ildct"}


@dataclass(frozen=True)
class Essence:
    """The frames that are to be written to `path`, as they are stored, and how well."""

    path: Path
    layout: Layout
    size: tuple[int, int]
    signalling: Signalling = field(default_factory=Signalling)
    lossless: bool = False
    quality: int | None = None

    @property
    def is_interlaced(self) -> bool:
        return self.signalling.field_order.is_interlaced

    @property
    def fits_dnxhd(self) -> bool:
        return self.size == (1920, 1080) or (self.size in _DNXHD_RATES and not self.is_interlaced)

    @property
    def fits_dnxhr(self) -> bool:
        return self.size[0] >= 256 and self.size[1] >= 120

    def crf(self, default: int) -> str:
        return str(default if self.quality is None else self.quality)

    def refusal(self, what: str, instead: str) -> OutputError:
        return OutputError(f"{self.path} cannot hold {what}. Write {instead} instead.")


@dataclass(frozen=True)
class Encoder:
    """A codec, the layout in which frames are composed, and the format in which it takes them."""

    codec: str
    layout: Layout
    options: dict[str, str] = field(default_factory=dict)
    packed_format: str | None = None  # for a codec that does not take the planes as they are
    codes_fields: bool = False  # or has no need to, as it does not mix rows
    codes_hdr10: bool = False
    codes_captions: bool = False
    signalling: Signalling = field(default_factory=Signalling)

    @property
    def format(self) -> av.VideoFormat:
        return av.VideoFormat(self.packed_format or self.layout.pixel_format, 4, 4)


def h264(essence: Essence, _: str = "") -> Encoder:
    layout = _long_gop_layout(essence, (8, 10))
    options = {"preset": "superfast"}
    options |= {"qp": "0"} if essence.lossless else {"crf": essence.crf(15)}
    settings = _hdr10(essence.signalling, "mastering-display", "cll")
    if fields := essence.is_interlaced and essence.size[1] % 2 == 0:
        options["flags"] = "+ildct+ilme"
        settings.append("tff=1" if essence.signalling.field_order.is_top_first else "bff=1")
    if settings:
        options["x264-params"] = ":".join(settings)
    codec, packed = ("libx264rgb", "bgr0") if layout.model == "rgb" else ("libx264", None)
    return Encoder(codec, layout, options, packed, fields, codes_hdr10=True, codes_captions=True)


def hevc(essence: Essence, _: str = "") -> Encoder:
    # With B-frames, x265 gives clips of one or two frames broken decoding times. Its note of
    # the machine and settings would make the headers of pieces differ.
    settings = [
        "log-level=none:info=0:bframes=0",
        "lossless=1" if essence.lossless else f"crf={essence.crf(14)}",
        *_hdr10(essence.signalling, "master-display", "max-cll"),
    ]
    options = {"preset": "ultrafast", "a53cc": "1", "x265-params": ":".join(settings)}
    layout = _long_gop_layout(essence, (8, 10, 12))
    return Encoder("libx265", layout, options, codes_hdr10=True, codes_captions=True)


def vp9(essence: Essence, _: str = "") -> Encoder:
    source = essence.layout
    if essence.lossless and source.bits > 8:
        raise essence.refusal(f"{source.bits} bits a sample in VP9", "an .mkv file")
    options = {"lossless": "1"} if essence.lossless else {"crf": essence.crf(12)}
    options |= {"deadline": "realtime", "cpu-used": "7", "row-mt": "1"}
    if source.bits == 8 and not source.alpha:
        layout = _exact(source) if essence.lossless else _as_yuv(source, (2, 2))
        return Encoder("libvpx-vp9", layout, options)
    if essence.lossless and source.pixel_format != "yuva420p":
        raise essence.refusal("transparency without loss", "an .mkv file or a folder")
    return _converting("libvpx-vp9", essence, options, 8, (2, 2), alpha=source.alpha)


def av1(essence: Essence, _: str = "") -> Encoder:
    os.environ.setdefault("SVT_LOG", "1")  # its only switch for a page of notes on each start
    options = {"preset": "10", "crf": essence.crf(18)}
    if hdr := _hdr10(essence.signalling, "mastering-display", "content-light", whole=False):
        options["svtav1-params"] = ":".join(hdr)
    bits = min(essence.layout.bits, 10) if essence.layout.bits != 9 else 10
    return replace(_converting("libsvtav1", essence, options, bits, (2, 2)), codes_hdr10=True)


def prores(essence: Essence, profile: str) -> Encoder:
    source, (width, height) = essence.layout, essence.size
    profile = profile or ("4444" if source.alpha or source.chroma_step == (1, 1) else "hq")
    full = profile in ("4444", "xq")
    options = {"profile": str(PRORES_PROFILES.index(profile))}
    options |= _AS_FIELDS if essence.is_interlaced else {}
    # The faster one refuses an odd width, which in a rotated video is the height as shown.
    codec = "prores_ks" if width % 2 or height % 2 else "prores"
    step, alpha = (1, 1) if full else (2, 1), full and source.alpha
    encoder = _converting(codec, essence, options, 10, step, alpha=alpha)
    # FFmpeg labels ProRes in MXF as progressive, whatever it is.
    return replace(encoder, codes_fields=essence.path.suffix.lower() != ".mxf")


def dnxhr(essence: Essence, profile: str) -> Encoder:
    source = essence.layout
    if not essence.fits_dnxhr:
        raise essence.refusal("DNxHR smaller than 256x120", "ProRes (--codec prores)")
    if not profile:
        profile = "hq" if source.bits == 8 else "444" if source.chroma_step == (1, 1) else "hqx"
    bits, step = {"444": (10, (1, 1)), "hqx": (10, (2, 1))}.get(profile, (8, (2, 1)))
    options = {"profile": f"dnxhr_{profile}"}
    if profile == "444" and source.model == "rgb":
        return Encoder("dnxhd", replace(source, bits=10, alpha=False), options)
    return _dnx(essence, options, bits, step, tuple(_DNXHR_VOLUMES))


def label_dnxhr(packet: "av.Packet[Any]", layout: Layout) -> None:
    """Give a frame's header its colour volume. FFmpeg's encoder calls every one BT.709."""
    if layout.model == "yuv":
        memoryview(packet)[_DNXHR_VOLUME_BYTE] |= _DNXHR_VOLUMES.get(layout.matrix, 0) << 1


def dnxhd(essence: Essence, _: str = "") -> Encoder:
    if not essence.fits_dnxhd:
        raise essence.refusal("DNxHD other than 1080p, 1080i or 720p", "DNxHR (--codec dnxhr)")
    options = {"b": _DNXHD_RATES[essence.size]} | (_AS_FIELDS if essence.is_interlaced else {})
    bits = 8 if essence.layout.bits == 8 else 10
    return replace(_dnx(essence, options, bits, (2, 1), (BT709,)), codes_fields=True)


def v210(essence: Essence, _: str = "") -> Encoder:
    return replace(_converting("v210", essence, {}, 10, (2, 1)), codes_fields=True)


def ffv1(essence: Essence, _: str = "") -> Encoder:
    source = essence.layout
    is_packed = source.model == "rgb" and source.bits == 8
    packed = ("bgra" if source.alpha else "bgr0") if is_packed else None
    return Encoder("ffv1", source, {"level": "3", "g": "1"}, packed, codes_fields=True)


def png(essence: Essence, _: str = "") -> Encoder:
    formats = {8: ("rgb24", "rgba"), 16: ("rgb48be", "rgba64be")}
    return _in_rgb("png", essence, formats)


def qtrle(essence: Essence, _: str = "") -> Encoder:
    return _in_rgb("qtrle", essence, {8: ("rgb24", "argb")})


def gif(essence: Essence, _: str = "") -> Encoder:
    # With no palette in its header, pieces can be joined.
    return Encoder(
        "gif", Layout("rgb", alpha=essence.layout.alpha), {"global_palette": "0"}, "pal8"
    )


class Family(NamedTuple):
    encoder: Callable[[Essence, str], Encoder]
    containers: tuple[str, ...]
    can_be_lossless: bool = False
    crfs: range | None = None
    profiles: tuple[str, ...] = ()


FAMILIES = {
    "h264": Family(h264, ("mp4", "mov", "matroska", "mpegts", "mxf"), True, range(52)),
    "hevc": Family(hevc, ("mp4", "mov", "matroska", "mpegts"), True, range(52)),
    "av1": Family(av1, ("mp4", "matroska", "webm"), False, range(1, 64)),
    "vp9": Family(vp9, ("webm", "matroska", "mp4"), True, range(64)),
    "prores": Family(prores, ("mov", "mxf", "matroska"), profiles=PRORES_PROFILES),
    "dnxhr": Family(dnxhr, ("mov", "mxf"), profiles=DNXHR_PROFILES),
    "dnxhd": Family(dnxhd, ("mov", "mxf")),
    "v210": Family(v210, ("mov",)),
    "ffv1": Family(ffv1, ("matroska", "mxf"), True),
    "png": Family(png, ("mov",), True),
    "qtrle": Family(qtrle, ("mov",), True),
    "gif": Family(gif, ("gif",)),
}


def _long_gop_layout(essence: Essence, depths: tuple[int, ...]) -> Layout:
    """The nearest layout that x264 and x265 take."""
    source = essence.layout
    if not essence.lossless:
        layout = replace(_as_yuv(source, (2, 2)), alpha=False)
        layout = layout if layout.bits in depths else replace(layout, bits=10)
    elif source.alpha or source.bits not in depths:
        what = "transparency" if source.alpha else f"{source.bits} bits a sample"
        raise essence.refusal(f"{what} without loss", "an .mkv file or a folder")
    else:
        layout = _exact(source)
    if not is_aligned(essence.size, layout) or layout.chroma_step == (1, 2):
        return replace(layout, chroma_step=(1, 1))
    if essence.is_interlaced and essence.size[1] % 4 and layout.chroma_step == (2, 2):
        return replace(layout, chroma_step=(2, 1))  # each field would have an odd height
    return layout


def _exact(source: Layout) -> Layout:
    return replace(source, model="rgb", matrix=RGB_MATRIX) if source.model == "grey" else source


def _converting(
    codec: str,
    essence: Essence,
    options: dict[str, str],
    bits: int,
    chroma_step: tuple[int, int],
    *,
    alpha: bool = False,
) -> Encoder:
    """For a codec that takes one form of YUV, in video levels."""
    source = essence.layout
    coded = replace(_as_yuv(source, chroma_step), bits=bits, chroma_step=chroma_step, alpha=alpha)
    if source.model != "yuv" or source.range == FULL_RANGE:
        return Encoder(codec, replace(coded, range=LIMITED_RANGE), options)
    if alpha and source.bits < bits:  # FFmpeg would leave "opaque" short of full scale
        return Encoder(codec, coded, options)
    if essence.is_interlaced and chroma_step == (2, 2) and essence.size[1] % 4:
        return Encoder(codec, coded, options)  # FFmpeg cannot halve fields of an odd height
    if not is_aligned(essence.size, source):
        source = replace(source, chroma_step=(1, 1))
    # Composed as the source is, since a way through RGB would clip what is whiter than white.
    composed = replace(source, alpha=alpha)
    return Encoder(codec, composed, options, None if composed == coded else coded.pixel_format)


def _dnx(
    essence: Essence,
    options: dict[str, str],
    bits: int,
    chroma_step: tuple[int, int],
    matrices: tuple[int, ...],
) -> Encoder:
    """Any other matrix is converted, as it would be read as BT.709. Untagged HD already is."""
    encoder = _converting("dnxhd", essence, options, bits, chroma_step)
    matrix = encoder.layout.matrix
    if matrix in matrices or (matrix == UNSPECIFIED and min(essence.size) >= 720):
        return encoder
    layout = replace(encoder.layout, bits=bits, chroma_step=chroma_step, matrix=BT709)
    return Encoder("dnxhd", layout, options)


def _in_rgb(codec: str, essence: Essence, formats: dict[int, tuple[str, str]]) -> Encoder:
    source = essence.layout
    bits = 8 if source.bits == 8 else max(formats)
    if essence.lossless and (source.model == "yuv" or source.bits > bits):
        raise essence.refusal(f"these frames in {codec} without loss", "an .mkv file")
    rgb = Layout("rgb", bits, False, source.alpha)
    layout = replace(rgb, primaries=source.primaries, transfer=source.transfer)
    return Encoder(codec, layout, {}, formats[bits][source.alpha], codes_fields=True)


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


def _hdr10(signalling: Signalling, display: str, light: str, *, whole: bool = True) -> list[str]:
    """An encoder's two settings of these names; `whole` numbers count in SMPTE ST 2086's units."""
    settings = []
    if values := signalling.mastering:
        if whole:
            units = [50_000] * 8 + [10_000] * 2
            values = tuple(round(value * unit) for value, unit in zip(values, units, strict=True))
        settings.append(f"{display}=" + "G({},{})B({},{})R({},{})WP({},{})L({},{})".format(*values))
    if level := signalling.light_level:
        settings.append(f"{light}={level[0]},{level[1]}")
    return settings
