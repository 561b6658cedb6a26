"""The quarter turns and mirrorings that a player applies to stored frames."""

from dataclasses import dataclass, replace

import av
import numpy as np

from outframe.common.arrays import Array
from outframe.media.layout import Layout
from outframe.media.side_data import side_data_of


@dataclass(frozen=True)
class Orientation:
    """Stored frames are shown transposed or not, then mirrored where a direction is -1."""

    transposed: bool = False
    across: int = 1
    down: int = 1

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        matrix = side_data_of(frame).get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        # The stored point (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        transposed = abs(b) > abs(a)
        across, down = (c, b) if transposed else (a, d)
        return cls(transposed, -1 if across < 0 else 1, -1 if down < 0 else 1)

    @property
    def display_matrix(self) -> list[int]:
        across, down = self.across << 16, self.down << 16
        a, b, c, d = (0, down, across, 0) if self.transposed else (across, 0, 0, down)
        return [a, b, 0, c, d, 0, 0, 0, 1 << 30]

    def upright(self, plane: Array) -> Array:
        """A view of a stored plane as it is shown."""
        return (plane.T if self.transposed else plane)[:: self.down, :: self.across]

    def turn(self, pair: tuple[int, int]) -> tuple[int, int]:
        """An (across, down) pair taken from stored to shown, or back."""
        return (pair[1], pair[0]) if self.transposed else pair

    def turn_layout(self, layout: Layout) -> Layout:
        return replace(layout, chroma_step=self.turn(layout.chroma_step))


UPRIGHT = Orientation()
