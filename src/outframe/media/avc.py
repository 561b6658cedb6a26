"""Putting H.264 from our encoder into a track that another encoder made.

Our parameter sets get an id that the track does not use, and join the others in its header
(ISO/IEC 14496-15). So none changes in mid-stream, which the tag avc1 does not allow.
"""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_Unit = bytes | memoryview  # a NAL unit

_IDR, _SEQUENCE_SET, _PICTURE_SET, _LAST_PLAIN_TYPE = 5, 7, 8, 12
_SETS = _SEQUENCE_SET, _PICTURE_SET
_HIGH = 100  # the profile
_LENGTH_BYTES = 4  # before each unit of a packet
_IDS = range(31)  # a header holds no more sequence sets
_START_CODE = re.compile(b"\0*\0\0\1")


@dataclass(frozen=True)
class AvcHeader:
    """A track's avcC record."""

    start: bytes  # the version, profile, constraints, level and size of lengths
    sets: tuple[bytes, ...]
    trailer: bytes
    free_id: int
    references: int  # how many frames a decoder holds

    @classmethod
    def parse(cls, record: bytes) -> "AvcHeader | None":
        """None unless it is such a record, with four-byte lengths and room for another set."""
        file = io.BytesIO(record)
        start = file.read(5)
        if len(start) < 5 or start[0] != 1 or start[4] & 3 != _LENGTH_BYTES - 1:
            return None
        sequences = _read_units(file, int.from_bytes(file.read(1)) & 31)
        pictures = _read_units(file, int.from_bytes(file.read(1)))
        # A picture set begins with its own id, and its sequence set's.
        taken = {bits.coded() for bits in map(_Bits, pictures) for _ in range(2)}
        free_id = next((it for it in _IDS if it not in taken), None)
        if free_id is None or not (0 < len(sequences) < len(_IDS) and 0 < len(pictures) < 255):
            return None
        return cls(
            start, (*sequences, *pictures), file.read(), free_id, _references_in(sequences[0])
        )

    def describes(self, packet: memoryview) -> bool:
        """Whether it has a single layer, and no parameter set that the header lacks."""
        return all(
            0 < _type_of(unit) <= _LAST_PLAIN_TYPE
            and (_type_of(unit) not in _SETS or bytes(unit) in self.sets)
            for unit in _units_of(packet)
        )

    def joined_with(self, encoders_header: bytes) -> bytes:
        """The record, with the parameter sets of our encoder too."""
        units = [*self.sets, *_START_CODE.split(encoders_header)]
        sequences, pictures = ([it for it in units if _type_of(it) == kind] for kind in _SETS)
        start, (_, _, constraints, level) = bytearray(self.start), sequences[-1][:4]
        start[2], start[3] = start[2] & constraints, max(start[3], level)
        start += bytes([0xE0 | len(sequences)]) + _with_lengths(sequences, 2)
        return bytes(start) + bytes([len(pictures)]) + _with_lengths(pictures, 2) + self.trailer


def is_idr(packet: memoryview) -> bool:
    return any(_type_of(unit) == _IDR for unit in _units_of(packet))


def repacked(packet: memoryview, *, has_start_codes: bool) -> bytes:
    """With lengths, and without parameter sets: FFmpeg's remuxing would forget the others."""
    units = _START_CODE.split(packet)[1:] if has_start_codes else _units_of(packet)
    return _with_lengths((it for it in units if _type_of(it) not in _SETS), _LENGTH_BYTES)


def _type_of(unit: _Unit) -> int:
    return unit[0] & 31 if unit else 0


def _units_of(packet: memoryview) -> Iterator[memoryview]:
    while packet:
        end = _LENGTH_BYTES + int.from_bytes(packet[:_LENGTH_BYTES])
        yield packet[_LENGTH_BYTES:end]
        packet = packet[end:]


def _read_units(file: io.BytesIO, count: int) -> list[bytes]:
    return [file.read(int.from_bytes(file.read(2))) for _ in range(count)]


def _with_lengths(units: Iterable[_Unit], size: int) -> bytes:
    return b"".join(part for unit in units for part in (len(unit).to_bytes(size), unit))


class _Bits:
    """Reads a unit's fields. Past its end they are 0."""

    def __init__(self, unit: bytes) -> None:
        payload = unit[1:].replace(b"\0\0\3", b"\0\0")
        self._bits = io.StringIO("".join(f"{byte:08b}" for byte in payload))

    def fixed(self, count: int) -> int:
        return int(self._bits.read(count) or "0", 2)

    def coded(self) -> int:
        """An unsigned Exp-Golomb number."""
        zeros = 0
        while self._bits.read(1) == "0":
            zeros += 1
        return (1 << zeros) - 1 + self.fixed(zeros)


def _references_in(sequence_set: bytes) -> int:
    """Its max_num_ref_frames: see H.264, section 7.3.2.1.1."""
    bits = _Bits(sequence_set)
    profile, _, _ = bits.fixed(8), bits.fixed(16), bits.coded()
    if profile >= _HIGH:  # the chroma format, the depths, and maybe scaling lists
        bits.coded(), bits.coded(), bits.coded(), bits.fixed(1)
        for size in (16,) * 6 + (64,) * 2 if bits.fixed(1) else ():
            scale = 8
            for _ in range(size * bits.fixed(1)):
                code = bits.coded()
                if not (scale := (scale + (code + 1) // 2 * (1 if code % 2 else -1)) % 256):
                    break
    _, order_type = bits.coded(), bits.coded()
    if order_type == 0:
        bits.coded()
    elif order_type == 1:
        bits.fixed(1), bits.coded(), bits.coded()
        for _ in range(min(bits.coded(), 255)):
            bits.coded()
    return bits.coded()
