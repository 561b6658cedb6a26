"""What the frames of an animation are made of."""

from collections.abc import Callable
from fractions import Fraction
from typing import BinaryIO, Literal, NamedTuple

from outframe.common.boxes import Box

Disposal = Literal["keep", "clear", "restore"]


class Update(NamedTuple):
    """A rectangle that is drawn over the frame before."""

    box: Box
    duration: Fraction
    blended: bool
    disposal: Disposal  # what becomes of it afterwards
    as_still: Callable[[BinaryIO], bytes]  # given the animation, a file of this rectangle alone
