"""Rectangles of pixels."""

from typing import NamedTuple

from outframe.common.arrays import Array


class Box(NamedTuple):
    """A rectangle of pixels; `right` and `bottom` lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width."""
        return self.bottom - self.top, self.right - self.left

    def slices(self, step: tuple[int, int] = (1, 1)) -> tuple[slice, slice]:
        """The rows and columns that it touches in a plane with one sample per `step` pixels."""
        across, down = step
        return (
            slice(self.top // down, -(-self.bottom // down)),
            slice(self.left // across, -(-self.right // across)),
        )


def paste(source: Array, source_box: Box, target: Array, target_box: Box) -> None:
    """Copy the overlap of two arrays, each of which covers a box of the frame."""
    left, top = map(max, source_box[:2], target_box[:2])
    right, bottom = map(min, source_box[2:], target_box[2:])
    if left < right and top < bottom:
        here, there = (
            Box(left - box.left, top - box.top, right - box.left, bottom - box.top).slices()
            for box in (source_box, target_box)
        )
        target[there] = source[here]
