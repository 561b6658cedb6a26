"""Deciding how a clip is written as a video, and what of it is then lost."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from outframe.common.errors import OutputError
from outframe.media.clip import Clip
from outframe.media.codecs import Essence
from outframe.media.encoders import choose_encoder
from outframe.media.frame import Frame
from outframe.media.layout import Layout
from outframe.media.orientation import UPRIGHT, Orientation
from outframe.media.painting import is_aligned
from outframe.media.signalling import FieldOrder, Signalling
from outframe.media.splicing import plan_splice
from outframe.media.tracks import TrackPlan
from outframe.media.video import Video
from outframe.media.video_output import VideoForm

Margins = tuple[int, int, int, int]
_NEVER_TURNED = (".ts", ".gif", ".mxf")  # they have no display matrix


def plan_video(
    path: Path,
    clip: Clip,
    layout: Layout,
    margins: Margins,
    *,
    lossless: bool,
    layer: bool,
    codec: str | None,
    quality: int | None,
) -> VideoForm:
    """The form for frames of `layout`, which is the clip's or that of its layer."""
    (left, top, right, bottom), suffix = margins, path.suffix.lower()
    size = clip.size[0] + left + right, clip.size[1] + top + bottom
    source = clip if isinstance(clip, Video) else None
    orientation = source.orientation if source and suffix not in _NEVER_TURNED else UPRIGHT
    if suffix == ".mxf" and source and source.index and not source.index.is_steady:
        raise OutputError(
            f"{path} cannot hold the varying frame rate of {clip.path}. Write a .mov file instead."
        )
    rows = _rows_above(margins, orientation)
    signalling = _signalling(source, orientation, rows) if source else Signalling()
    mirrored = orientation != UPRIGHT and not is_aligned(size, layout)
    if mirrored or (lossless and not is_aligned((left, top), layout)):
        layout = replace(layout, chroma_step=(1, 1))  # or the chroma grid would shift
    layout = replace(orientation.turn_layout(layout), alpha=layer or _is_transparent(clip))
    if signalling.field_order.is_interlaced and rows % 4 and layout.chroma_step == (2, 2):
        layout = replace(layout, chroma_step=(2, 1))  # or each field would get the other's colours
    encoder = choose_encoder(
        Essence(path, layout, orientation.turn(size), signalling, lossless, quality),
        codec=codec,
        source_codec=source.codec if source else "",
        source_profile=source.profile if source else None,
        needs_alpha=layer,
        square_pixels=clip.pixel_aspect == 1,
    )
    return VideoForm(path, encoder, size, clip.rate, source, orientation)


def spliced(form: VideoForm, edited: range) -> VideoForm:
    """The form that copies what it can of the frames outside `edited`. There are no margins."""
    source = form.source
    if not source or form.orientation != source.orientation:
        return form
    splice = plan_splice(source, form.encoder, form.container, edited)
    return replace(form, encoder=splice.fitted(form.encoder), splice=splice) if splice else form


def losses(clip: Clip, form: VideoForm | None) -> list[str]:
    """In words, what of `clip` a video of this form lacks, or else a folder."""
    lost, encoder = [], form.encoder if form else None
    if encoder and _is_transparent(clip) and not encoder.layout.alpha:
        lost.append("the transparency")
    if encoder and (bits := encoder.format.components[0].bits) < clip.layout.bits:
        lost.append(f"{clip.layout.bits - bits} of the {clip.layout.bits} bits of each sample")
    if not isinstance(clip, Video):
        return lost
    given = clip.signalling
    by_fields = encoder and encoder.codes_fields and encoder.signalling.field_order.is_interlaced
    if encoder and given.field_order.is_interlaced and not by_fields:
        lost.append("the coding as interlaced fields")
    if given.has_hdr10 and not (form and (form.encoder.codes_hdr10 or form.inherits_hdr10)):
        lost.append("HDR10 metadata")
    if given.has_captions and not (encoder and encoder.codes_captions):
        lost.append("closed captions")
    return [*lost, *given.extras, *(form.tracks if form else TrackPlan.of(clip, None)).dropped]


def with_chroma_by_field(frame: Frame) -> Frame:
    """An interlaced 4:2:0 frame as 4:2:2. Its chroma rows alternate between the fields too."""
    rows = np.arange(frame.size[1])
    shared = np.minimum(rows // 4 * 2 + rows % 2, len(frame.planes[1]) - 1)
    luma, blue, red, *alpha = frame.planes
    planes = luma, blue[shared], red[shared], *alpha
    return replace(frame, planes=planes, layout=replace(frame.layout, chroma_step=(2, 1)))


def _is_transparent(clip: Clip) -> bool:
    return clip.is_transparent if isinstance(clip, Video) else clip.layout.alpha


def _rows_above(margins: Margins, orientation: Orientation) -> int:
    """The margin that is at the top of the frame as it is stored."""
    left, top, right, bottom = margins
    if orientation.transposed:
        return left if orientation.across > 0 else right
    return top if orientation.down > 0 else bottom


def _signalling(source: Video, orientation: Orientation, rows_above: int) -> Signalling:
    given = source.signalling
    if orientation != source.orientation:  # the samples are turned
        return replace(given, field_order=FieldOrder.UNKNOWN, chroma_siting=None)
    return replace(given, field_order=given.field_order.swapped) if rows_above % 2 else given
