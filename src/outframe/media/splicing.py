"""Encoding only the groups of pictures that an edit touches, and copying the others."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import accumulate, islice
from typing import Any

import av

from outframe.common.errors import OutputError
from outframe.media.avc import AvcHeader, is_idr, repacked
from outframe.media.codecs import Encoder
from outframe.media.demuxing import exact, open_container, picture_stream
from outframe.media.packets import packet_of
from outframe.media.video import Video

_Packets = Iterator["av.Packet[Any]"]

_INTRA_ENCODERS = {"prores": ("prores", "prores_ks"), "dnxhd": ("dnxhd",), "v210": ("v210",)}
# Not 4:4:4, which FFmpeg decodes differently according to the last x264 version that it has met.
_X264_PROFILES = {
    "Constrained Baseline": "baseline",
    "Baseline": "baseline",
    "Main": "main",
    "High": "high",
    "High 10": "high10",
    "High 4:2:2": "high422",
}
_X264_REORDERING = ("bframes=0", "b-pyramid=none", "b-pyramid=normal")  # by frames of delay
_LEAST_COPIED = 250  # frames; fewer save too little time to be worth a track of two encoders


@dataclass(frozen=True)
class Splice:
    """The frames `encoded` take the place of the source's packets of the same numbers."""

    source: Video
    encoded: range
    delay: int  # the most frames by which one is decoded ahead of its turn
    header: AvcHeader | None  # None for a codec whose frames stand alone
    aspect: Fraction | None  # of a pixel, if the packets state one

    @property
    def copied(self) -> int:
        return self.source.frame_count - len(self.encoded)

    def fitted(self, encoder: Encoder) -> Encoder:
        """The encoder, so like the source's that a decoder need not restart, and drop a frame."""
        if not self.header:
            return encoder
        settings = f"sps-id={self.header.free_id}:dpb-size={self.header.references or 1}"
        settings += f":{_X264_REORDERING[min(self.delay, 2)]}"
        if self.aspect:
            settings += f":sar={self.aspect.numerator}/{self.aspect.denominator}"
        options = {"profile": _X264_PROFILES[self.source.profile or ""], "x264-params": settings}
        return replace(encoder, options=encoder.options | options)

    def packets(self, encoded: _Packets) -> _Packets:
        """The whole track."""
        assert self.source.index
        path, times = self.source.path, self.source.index.times
        due = set(times[self.encoded.start : self.encoded.stop])
        with open_container(path) as container:
            copies = islice(container.demux(picture_stream(container, path)), len(times))
            for number, packet in enumerate(copies):
                if is_ours := number in self.encoded:
                    if (ours := next(encoded, None)) is None or ours.pts not in due:
                        raise OutputError(
                            f"The frames of {path} are not those that it lists. Give --quality "
                            "or --lossless, so that all are encoded."
                        )
                    packet = ours
                data = memoryview(packet)
                packed = repacked(data, has_start_codes=is_ours) if self.header else data
                turn = number - self.delay
                dts = times[turn] if turn >= 0 else times[0] + turn * (times[1] - times[0])
                yield packet_of(packed, packet.pts, dts, packet.duration, is_key=packet.is_keyframe)


def plan_splice(source: Video, encoder: Encoder, container: str, edited: range) -> Splice | None:
    """None unless what `encoder` makes, with the source's size and turn, is known to fit in."""
    stands_alone = encoder.codec in _INTRA_ENCODERS.get(source.codec, ())
    fits = (_fits_intra if stands_alone else _fits_h264)(source, encoder, container)
    is_alike = encoder.layout == source.orientation.turn_layout(source.layout)
    if not (source.index and source.has_exact_count and is_alike and fits):
        return None
    with open_container(source.path) as original:
        stream = picture_stream(original, source.path)
        context = stream.codec_context
        header = None if stands_alone else AvcHeader.parse(context.extradata or b"")
        aspect = exact(context.sample_aspect_ratio) if context.sample_aspect_ratio else None
        # A container can override the pixel aspect in the packets, and ours may not.
        is_overridden = (aspect or 1) != exact(stream.sample_aspect_ratio or 1)
        if not stands_alone and (header is None or is_overridden):
            return None
        times, entries = _listed(original.demux(stream), header)
        reorders = context.has_b_frames
    if tuple(sorted(times)) != source.index.times:  # an edit list may hide some
        return None
    ranks = {time: rank for rank, time in enumerate(source.index.times)}
    order = [ranks[time] for time in times]
    latest = list(accumulate(order, max))
    cuts = [it for it in entries if order[it] == latest[it] == it]  # no frame crosses them
    start = max((it for it in cuts if it <= edited.start), default=0)
    stop = min((it for it in cuts if it >= edited.stop), default=len(times))
    delay = max(number - rank for number, rank in enumerate(order))
    if reorders and not delay:  # the packets may have one another's times
        return None
    if start == 0 and delay > 2:  # a decoder may learn it from the first frames, which are ours
        return None
    splice = Splice(source, range(start, stop), delay, header, aspect)
    return splice if splice.copied >= (_LEAST_COPIED if header else 1) else None


def _fits_intra(source: Video, encoder: Encoder, container: str) -> bool:
    # ProRes 4444 is read in 12 bits and written from 10. DNxHD has classes that we do not write.
    is_alike = source.codec == "prores" or not encoder.packed_format
    has_profile = source.codec == "v210" or (source.profile or "DNXHD") != "DNXHD"
    counts_frames = source.start == 0 and source.time_base == 1 / source.rate
    return is_alike and has_profile and (container != "mxf" or counts_frames)


def _fits_h264(source: Video, encoder: Encoder, container: str) -> bool:
    given = source.signalling
    is_h264 = (source.codec, encoder.codec) == ("h264", "libx264")
    # HDR10 may be in the source's container alone, and other metadata would lapse in our frames.
    is_plain = not (given.field_order.is_interlaced or given.extras or given.has_hdr10)
    is_held = container in ("mp4", "mov", "matroska")
    return is_h264 and source.profile in _X264_PROFILES and is_plain and is_held


def _listed(packets: _Packets, header: AvcHeader | None) -> tuple[list[int], list[int]]:
    """Each packet's time, and the numbers of those that need no earlier one. Or nothing."""
    times: list[int] = []
    entries = []
    for packet in packets:
        if not packet.size:
            break
        data = memoryview(packet)
        is_described = header is None or header.describes(data)
        if packet.pts is None or packet.has_sidedata("new_extradata") or not is_described:
            return [], []
        if packet.is_keyframe and (header is None or is_idr(data)):
            entries.append(len(times))
        times.append(packet.pts)
    return times, entries
