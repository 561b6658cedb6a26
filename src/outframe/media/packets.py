"""Encoded frames kept exactly as they left the encoder, to be joined into one stream later.

A container would shift their times or rewrite their bytes. A file here is a MessagePack stream: the
encoder's own header, then an array for each packet.
"""

from collections.abc import Iterable, Iterator, Sequence
from heapq import heappush, heappushpop
from pathlib import Path
from typing import Any, BinaryIO, Final

import av
import msgpack

from outframe.common.errors import OutputError
from outframe.media.side_data import attach

Packets = Sequence["av.Packet[Any]"]

_ALPHA: Final = "matroska_block_additional"  # VP9's alpha is a second stream, beside each packet
_GIF_SCREEN_BYTES, _GIF_FRAME_START = 13, b"\x21\xf9\x04"


class PacketWriter:
    def __init__(self, file: BinaryIO, encoder: av.VideoCodecContext) -> None:
        self._file = file
        msgpack.pack(encoder.extradata or b"", file)

    def write(self, packets: Packets) -> None:
        for packet in packets:
            times = packet.pts, packet.dts, packet.duration or 0
            alpha = bytes(packet.get_sidedata(_ALPHA)) if packet.has_sidedata(_ALPHA) else b""
            msgpack.pack((*times, packet.is_keyframe, bytes(packet), alpha), self._file)
        self._file.flush()  # so that a full disk shows here, and not on closing


def read_packets(files: Iterable[Path], codec: str, header: bytes) -> Iterator["av.Packet[Any]"]:
    """The packets of all the files, as one encoder with this header would have timed them."""
    start: int | None = None
    unused: list[int] = []  # times of showing that have not yet served as a time of decoding
    for path in files:
        records = _records(path)
        if next(records) != header:
            raise OutputError(
                f"{path} comes from another encoder than this machine's. "
                "Install the same PyAV on every machine, and delete the .resume folder."
            )
        for position, (pts, dts, duration, is_key, data, alpha) in enumerate(records):
            if codec == "gif" and position == 0 and start is not None:
                data = data[data.index(_GIF_FRAME_START, _GIF_SCREEN_BYTES) :]  # a second header
            start = pts if start is None else start
            # An encoder that reorders guesses its first decoding times, maybe into the last file's.
            if dts < start and position == len(unused):
                heappush(unused, pts)
            else:
                dts = heappushpop(unused, pts)
            packet = packet_of(data, pts, dts, duration, is_key=is_key)
            if alpha:
                attach(packet, _ALPHA, alpha)
            yield packet


def packet_of(
    data: bytes | memoryview, pts: int | None, dts: int, duration: int | None, *, is_key: bool
) -> "av.Packet[Any]":
    packet: av.Packet[Any] = av.Packet(len(data))
    memoryview(packet)[:] = data
    packet.pts, packet.dts, packet.duration, packet.is_keyframe = pts, dts, duration or 0, is_key
    return packet


def _records(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        yield from msgpack.Unpacker(file, max_buffer_size=0)  # a frame may exceed its default
