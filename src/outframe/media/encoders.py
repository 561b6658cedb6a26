"""Choosing the codec for a video file."""

import re
from dataclasses import replace

from outframe.common.errors import InputError, OutputError
from outframe.media.codecs import FAMILIES, Encoder, Essence

CONTAINERS = {
    ".mp4": "mp4",
    ".m4v": "mp4",
    ".mov": "mov",
    ".mkv": "matroska",
    ".mxf": "mxf",
    ".webm": "webm",
    ".ts": "mpegts",
    ".gif": "gif",
}
_ALIASES = {
    **dict.fromkeys(("avc", "x264", "libx264"), "h264"),
    **dict.fromkeys(("h265", "x265", "libx265"), "hevc"),
    **dict.fromkeys(("prores_ks", "prores_aw"), "prores"),
    **{f"prores_422_{it}": f"prores_{it}" for it in ("proxy", "lt", "hq")},
    "prores_4444_xq": "prores_xq",
    "prores_standard": "prores_422",
    "libvpx_vp9": "vp9",
    "libsvtav1": "av1",
}
_KEPT = ("prores", "dnxhr", "dnxhd", "v210", "ffv1", "png", "qtrle")
_OTHER_INTERMEDIATES = ("cfhd", "aic", "hap", "r210", "r10k")  # in a .mov they become ProRes


def parse_codec(name: str) -> tuple[str, str]:
    """The family and the profile, which may be empty, that a name such as "prores_lt" gives."""
    plain = re.sub(r"[-_ ]+", "_", name.strip().lower().replace(".", ""))
    family, _, profile = _ALIASES.get(plain, plain).partition("_")
    if family not in FAMILIES or profile not in ("", *FAMILIES[family].profiles):
        names = (
            f"{family}_{profile}".rstrip("_")
            for family, traits in FAMILIES.items()
            for profile in ("", *traits.profiles)
        )
        raise InputError(f"There is no codec named {name!r}. Choose one of {', '.join(names)}.")
    return family, profile


def check_quality(family: str, quality: int | None) -> None:
    crfs = FAMILIES[family].crfs
    if quality is not None and crfs is None:
        profiles = ", ".join(f"{family}_{it}" for it in FAMILIES[family].profiles)
        raise OutputError(
            f"--quality is a CRF, which {family} does not have. Leave it out, or give --codec "
            f"{profiles + ' for a profile, or ' if profiles else ''}h264, hevc, av1 or vp9."
        )
    if quality is not None and crfs is not None and quality not in crfs:
        raise OutputError(
            f"{quality} is not a quality of {family}. Give a whole number from {crfs[0]} (best) "
            f"to {crfs[-1]} (smallest)."
        )


def choose_encoder(
    essence: Essence,
    *,
    codec: str | None = None,
    source_codec: str = "",
    source_profile: str | None = None,
    needs_alpha: bool = False,
    square_pixels: bool = True,
) -> Encoder:
    """The encoder of `codec`, or else the one that keeps the most in the container."""
    container, layout = CONTAINERS[essence.path.suffix.lower()], essence.layout
    if layout.floating:
        raise essence.refusal("floating-point frames without clipping them", "a folder")
    kept, kept_profile = _family_of(source_codec, source_profile, essence)
    family, profile = parse_codec(codec) if codec else ("", "")
    family = family or _default(container, essence, kept, square_pixels)
    _check(family, container, essence, square_pixels)
    if family == kept and not (layout.alpha and kept_profile not in ("4444", "xq")):
        profile = profile or kept_profile
    if container == "mp4" and family == "vp9" and not essence.lossless:
        essence = replace(essence, layout=replace(layout, alpha=False))  # only Matroska has room
    encoder = FAMILIES[family].encoder(essence, profile)
    if needs_alpha and (family == "gif" or not encoder.layout.alpha):
        raise essence.refusal(f"transparency in {codec or family}", "a folder, .mov, .mkv or .webm")
    return replace(encoder, signalling=essence.signalling)


def _family_of(codec: str, profile: str | None, essence: Essence) -> tuple[str, str]:
    """The family and profile that stand for a source's, by FFmpeg's names of those."""
    profile = (profile or "").lower().removeprefix("dnxhr ").replace("standard", "422")
    if codec == "dnxhd":
        is_hd = profile == "dnxhd" and essence.fits_dnxhd and essence.layout.chroma_step != (1, 1)
        codec = "dnxhd" if is_hd else "dnxhr"
    elif codec in _OTHER_INTERMEDIATES or (codec == "v210" and essence.size[0] % 2):
        codec = "prores"
    return codec, profile if codec in FAMILIES and profile in FAMILIES[codec].profiles else ""


def _default(container: str, essence: Essence, kept: str, square_pixels: bool) -> str:
    layout, lossless = essence.layout, essence.lossless
    if container == "gif":
        return "gif"
    if container == "webm":
        return "vp9" if layout.bits == 8 or lossless or layout.alpha else "av1"
    if _is_kept(kept, container, essence) and (square_pixels or _has_aspect(kept, container)):
        return kept
    if container == "mxf":
        if lossless:
            return "ffv1"
        if essence.is_interlaced:  # which DNxHR cannot be
            return "dnxhd" if essence.fits_dnxhd and square_pixels else "h264"
        return "dnxhr" if essence.fits_dnxhr and square_pixels and not layout.alpha else "prores"
    if container == "mov" and layout.alpha:
        return "png" if lossless else "prores"
    if container == "matroska" and lossless:
        if square_pixels or layout.alpha or layout.bits not in (8, 10, 12):
            return "ffv1"
    elif container == "matroska" and layout.alpha and square_pixels:
        return "vp9" if kept == "vp9" and layout.bits == 8 else "ffv1"
    # x265 does not code fields.
    by_fields = essence.is_interlaced and (layout.bits <= 10 or not lossless)
    return "h264" if layout.bits == 8 or by_fields else "hevc"


def _is_kept(family: str, container: str, essence: Essence) -> bool:
    if family not in _KEPT or container not in FAMILIES[family].containers:
        return False
    if essence.layout.alpha and family in ("dnxhr", "dnxhd", "v210"):
        return False
    return FAMILIES[family].can_be_lossless or not essence.lossless


def _check(family: str, container: str, essence: Essence, square_pixels: bool) -> None:
    traits = FAMILIES[family]
    if container not in traits.containers:
        suffixes = [suffix for suffix, name in CONTAINERS.items() if name in traits.containers]
        raise essence.refusal(family, " or ".join(suffixes))
    if essence.lossless and essence.quality is not None:
        raise OutputError("--lossless leaves no quality to choose. Leave out one of the two.")
    if essence.lossless and not traits.can_be_lossless:
        raise OutputError(
            f"{essence.path} would hold {family}, which is never lossless. Leave out --lossless, "
            "or write ffv1 to an .mkv file."
        )
    check_quality(family, essence.quality)
    if not (square_pixels or _has_aspect(family, container)):
        raise essence.refusal(f"pixels that are not square in {family}", "a .mov file or a folder")


def _has_aspect(family: str, container: str) -> bool:
    """PyAV cannot give Matroska a pixel aspect, and FFmpeg gives none to DNx in MXF."""
    if container in ("matroska", "webm"):
        return family in ("h264", "hevc")  # they carry their own
    return not (container == "mxf" and family in ("dnxhr", "dnxhd"))
