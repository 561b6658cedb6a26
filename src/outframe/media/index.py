"""When each frame of a video is shown, and where decoding can begin."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

REORDERING = 16  # the most frames by which decoding and showing can differ in order
_TRIES = 2  # after a gradual refresh, a picture is whole only by the next key frame


class SeekPoint(NamedTuple):
    pts: int
    dts: int


@dataclass(frozen=True)
class Index:
    """Times are in the stream's own ticks, in the order of showing."""

    times: tuple[int, ...]
    keys: tuple[SeekPoint, ...]

    @classmethod
    def of(
        cls, times: list[int | None], keys: list[SeekPoint], first: int | None
    ) -> "Index | None":
        """From the packets and the first decoded frame. None if times do not identify frames."""
        known = sorted({time for time in times if time is not None})
        restarts = any(one.pts >= other.pts for one, other in pairwise(keys))
        if len(known) < len(times) or restarts or first is None or first not in known:
            return None
        # Frames before the first need a key frame that the file lacks.
        return cls(tuple(known[known.index(first) :]), tuple(keys))

    @property
    def is_steady(self) -> bool:
        """Whether a constant rate would move no frame by half a step."""
        times = self.times
        step = (times[-1] - times[0]) / max(len(times) - 1, 1)
        return all(abs(time - times[0] - n * step) <= step / 2 for n, time in enumerate(times))

    def ways_to(self, number: int) -> tuple[SeekPoint, ...]:
        """The key frames from which to try to reach a frame, nearest first."""
        after = bisect_right(self.keys, self.times[number], key=lambda key: key.pts)
        return self.keys[max(after - _TRIES, 0) : after][::-1]
