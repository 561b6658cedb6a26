"""Going through a video's packets before the work: counting its frames, and finding lost ones."""

import logging
import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import islice, pairwise
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import av
from av.container import InputContainer

from outframe.media.demuxing import (
    damaged,
    decoded,
    exact,
    from_first_key,
    open_container,
    picture_stream,
)
from outframe.media.index import REORDERING, Index, SeekPoint

log = logging.getLogger(__name__)

# Other codecs may leave a packet without a picture: a hidden reference, or "no change".
_PICTURE_IN_EACH_PACKET = ("h264", "hevc", "av1", "vp9", "mpeg1video", "mpeg2video")
_STEADY = ("mpeg1video", "mpeg2video")  # their rate cannot vary
_TIMED = ("mp4", "matroska", "mpegts", "mxf")  # they keep a time of showing with each packet
_DENSE = ("matroska", "flv")  # between two packets they have only a header,
_HEADER_BYTES = 128  # of at most this size
_LOST_SYNC = re.compile(rb"[^G]{408}")  # each transport packet, of up to 204 bytes, begins with G
_SYNC_SEARCH_BYTES = 1 << 24
_PERIOD_FRAMES = 4  # the first two may lie before the start, and have no time


@dataclass(frozen=True)
class Survey:
    frame_count: int
    is_exact: bool  # so a decoder that gives fewer has lost some
    index: Index | None
    field_coded_rate: Fraction | None  # frames a second, where a field may have its own packet


class _Packet(NamedTuple):
    pts: int | None
    dts: int | None
    position: int
    is_key: bool
    is_corrupt: bool


@dataclass
class _Listing:
    packets: list[_Packet] = field(default_factory=list)  # of the picture track
    times: list[int | None] = field(default_factory=list)  # of those that are shown
    skips: list[int] = field(default_factory=list)  # how many packets precede unexplained bytes
    end_seconds: float = 0  # of all tracks


def survey(path: Path, rate: Fraction, first: av.VideoFrame) -> Survey:
    """Count and list the frames shown, and refuse a file that has lost some."""
    with open_container(path) as container:
        stream = picture_stream(container, path)
        kind, context, time_base = container.format.name, stream.codec_context, stream.time_base
        indexed = len(stream.index_entries)
        listing = _listed(container, stream)
        if sign := _shortfall(container, stream, listing, indexed, rate):
            raise damaged(path, sign)
        if (lost := _lost_stretch(path, kind, context.name, listing)) is not None:
            raise damaged(path, f"frames are missing after frame {lost}")
        timed = any(name in kind for name in _TIMED) or (kind == "avi" and not context.has_b_frames)
        codec = context.codec
    times, field_coded_rate = listing.times, None
    keys = [
        SeekPoint(each.pts, each.pts if each.dts is None else each.dts)
        for each in listing.packets
        if each.is_key and each.pts is not None
    ]
    may_code_fields = codec.name == "h264" and first.interlaced_frame
    if may_code_fields and timed and (period := _frame_period(path)):
        times = _first_fields(times, period)
        if len(times) < len(listing.times):
            field_coded_rate = 1 / (period * exact(time_base or 1))
    index = Index.of(times, keys, first.pts) if timed else None
    is_exact = codec.intra_only or codec.canonical_name in _PICTURE_IN_EACH_PACKET
    if index and (may_code_fields or not is_exact or len(index.times) == len(times)):
        return Survey(len(index.times), is_exact, index, field_coded_rate)
    is_exact &= not may_code_fields
    count = len(times) - (_leading_losses(path) if is_exact and not codec.intra_only else 0)
    agrees = index is not None and len(index.times) == count
    return Survey(count, is_exact, index if agrees else None, field_coded_rate)


def _listed(container: InputContainer, stream: av.VideoStream) -> _Listing:
    listing, position, reached = _Listing(), None, None
    is_dense = any(name in container.format.name for name in _DENSE)
    started = False
    for packet in container.demux():
        if packet.pts is not None:
            end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
            listing.end_seconds = max(listing.end_seconds, end)
        if is_dense and packet.pos is not None:
            if reached is not None and packet.pos > reached + _HEADER_BYTES:
                listing.skips.append(len(listing.packets))
            # Laced packets share a position.
            reached = reached if reached and packet.pos == position else packet.pos
            reached += packet.size + sum(each.data_size for each in packet.iter_sidedata())
            position = packet.pos
        if packet.stream_index == stream.index and packet.size:
            listing.packets.append(_summary(packet))
            started = started or packet.is_keyframe
            if started and not packet.is_discard:
                listing.times.append(packet.pts)
    return listing


def _summary(packet: "av.Packet[Any]") -> _Packet:
    return _Packet(packet.pts, packet.dts, packet.pos or 0, packet.is_keyframe, packet.is_corrupt)


def _shortfall(
    container: InputContainer,
    stream: av.VideoStream,
    listing: _Listing,
    indexed: int,
    rate: Fraction,
) -> str | None:
    """How the file falls short of what its header or its index promises."""
    kind, packets, stored = container.format.name, listing.packets, len(listing.packets)
    # In a transport stream the flag also marks the harmless joint of two recordings.
    if kind != "mpegts" and (broken := [n for n, it in enumerate(packets) if it.is_corrupt]):
        return f"frame {broken[0]} is incomplete"
    promised = indexed if "mp4" in kind or kind == "avi" else 0
    if kind == "mxf":
        promised = round((stream.duration or 0) * (stream.time_base or 0) * rate)
    elif kind == "avi" and (stream.duration or stream.frames) < stream.frames:
        promised = stream.frames  # FFmpeg scales the duration of a file that is too short
    if stored < promised:
        return f"it holds {stored} of its {promised} frames"
    if "matroska" in kind:
        end, seconds = listing.end_seconds, (container.duration or 0) / av.time_base
        if end < seconds - 0.1 - 1 / rate:
            return f"it ends after {end:.1f} of its {seconds:.1f} seconds"
        container.seek(0, stream=stream)  # which reads the cues
        start = min(each.pts or 0 for each in packets)
        if len(cues := stream.index_entries) and 0 <= cues[0].timestamp < start:
            return "its first frames are missing"
    return None


def _lost_stretch(path: Path, kind: str, codec: str, listing: _Listing) -> int | None:
    """The frame after which FFmpeg passed over damage, if it did.

    A jump in time is no proof, as rates vary, and nor are stray bytes. The two together are.
    """
    packets = listing.packets
    if kind == "mpegts" or (kind == "mpeg" and codec in _STEADY):
        return _lost_in_stream(path, packets, has_sync=kind == "mpegts")
    times = sorted(each.pts for each in packets if each.pts is not None)
    jumps = [times[number] for number in _jumps(times)] if listing.skips else []
    for skip in listing.skips:
        near = [each.pts or 0 for each in packets[max(skip - REORDERING, 0) : skip + 1]]
        if bisect_left(jumps, min(near)) < bisect_right(jumps, max(near) - 1):
            return max(skip - 1, 0)
    return None


def _lost_in_stream(path: Path, packets: list[_Packet], *, has_sync: bool) -> int | None:
    """In a transport stream, or without its sync bytes and counters, in a program stream."""
    packets = [each for each in packets if each.dts is not None]
    with path.open("rb") as file:
        for number in _jumps([each.dts or 0 for each in packets]):
            before, after = packets[number : number + 2]
            # The flag says that a counter jumped, as it also does where recordings are joined.
            near = packets[max(number - 1, 0) : number + 2]
            is_broken = not has_sync or any(each.is_corrupt for each in near)
            if is_broken and not after.is_key:
                return number
            if has_sync and before.position:
                file.seek(before.position)
                length = min(max(after.position - before.position, 0), _SYNC_SEARCH_BYTES)
                if _LOST_SYNC.search(file.read(length)):
                    return number
            if is_broken:
                log.warning("%s breaks off after frame %d, and resumes later.", path, number)
    return None


def _jumps(times: list[int]) -> list[int]:
    """The places after which the step is long enough to have held another frame."""
    steps = [later - earlier for earlier, later in pairwise(times)]
    usual = median(steps) if steps else 0
    return [number for number, step in enumerate(steps) if step > 1.75 * usual]  # pulldown has 1.5


def _frame_period(path: Path) -> int:
    """The ticks from one decoded frame to the next, or 0 if there is no telling."""
    with open_container(path) as container:
        stream = picture_stream(container, path)
        frames = islice(decoded(stream, from_first_key(container, stream)), _PERIOD_FRAMES)
        times = sorted(frame.pts for frame in frames if frame.pts is not None)
    return min((later - earlier for earlier, later in pairwise(times)), default=0)


def _first_fields(times: list[int | None], period: int) -> list[int | None]:
    """Without the second fields, which follow their first at once, with half a period or none."""
    kept: list[int | None] = []
    is_open = False  # the last one kept may be a first field
    for time in times:
        first = kept[-1] if kept else None
        follows = time is None or (first is not None and 0 <= time - first < 0.75 * period)
        if is_open := not (is_open and follows):
            kept.append(time)
    return kept


def _leading_losses(path: Path) -> int:
    """How many packets at the start give no frame, as they refer to some before the file."""
    with open_container(path) as container:
        decoder = (stream := picture_stream(container, path)).codec_context
        fed = shown = 0
        for packet in from_first_key(container, stream):
            if shown > REORDERING or not packet.size:
                break
            fed, shown = fed + (not packet.is_discard), shown + len(decoder.decode(packet))
        return fed - shown - len(decoder.decode(None))
