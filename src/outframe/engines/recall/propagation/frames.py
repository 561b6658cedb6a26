"""Frames at working size, with the flow between them."""

import zlib
from collections.abc import Iterator, Set
from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Floats, Image, Mask
from outframe.common.grids import downsample, touched_blocks
from outframe.common.parallel import submit
from outframe.common.simd import ALPHA
from outframe.engines.recall.propagation import completion
from outframe.engines.recall.propagation.foreground import Foreground, foreground
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.engines.recall.shrinking import shrink
from outframe.motion import flow
from outframe.motion.cuts import is_cut

_P = PARAMETERS.frames
BLOCK = 2 * flow.STRIDE  # sides and boxes are multiples of this, as realignment pairs patches


class WorkingFrame(NamedTuple):
    """One frame, ready to be matched and copied from."""

    pixels: Image  # at full size
    mask: Mask  # at full size
    time: float  # in seconds
    colour: Floats  # (H, W, 4) RGBA, all 0 where hidden
    pyramid: list[Floats]
    hole: Mask  # (H, W): the pixels that have any part in the mask
    mask_distance: Floats  # (h, w): pixels to the nearest one in the hole
    mask_checksum: int

    def mask_differs(self, other: "WorkingFrame") -> bool:
        """A mask that moves follows an object, which may cast a shadow."""
        return self.mask_checksum != other.mask_checksum


class _WorkingMask(NamedTuple):
    """What frames share if they have one mask."""

    full_size: Mask
    seen: Mask  # (H, W): the whole blocks that have no part in it
    hole: Mask
    distance: Floats


class InventedFrame(NamedTuple):
    """A key frame with its hole filled."""

    pixels: Image  # at full size
    colour: Floats  # (H, W, 4) RGBA
    freshness: Floats  # (h, w): 1 where it was invented on this frame, and less where copied in


class MeasuredPair(NamedTuple):
    """The measured flow from a frame to the next, and back."""

    forward: completion.MeasuredFlow
    backward: completion.MeasuredFlow


class Motion(NamedTuple):
    """The ways in which a frame's patches may go on to the frame beside it."""

    flow: Floats  # a flow field, completed
    homography: Floats  # a flow field, of the background's plane alone
    foreground: Foreground | None


class FrameBuffer:
    """Working frames and their flow, by frame number.

    Args:
        shape: (height, width) of the pictures at full size.
        frame_size: (width, height) of the whole frames that they are cut from.
        plates: The numbers of frames that are a user's clean picture.
        max_age: Seconds, either way, within which frames may be copied from.

    Attributes:
        factor: Full-size pixels to a working pixel, along one side.
        size: (height, width) of a picture at working size.
        shape: (H, W): that size, padded to whole blocks.
        anchors: For each frame of a locked-off camera, the first that has its view.
        grain_strength: In grey levels at full size. Set it before preparing frames.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        frame_size: tuple[int, int],
        plates: Set[int] = frozenset(),
        max_age: float = np.inf,
    ) -> None:
        height, width = shape
        wanted = max(np.sqrt(height * width / _P.working_pixels), min(frame_size) / _P.working_side)
        self.factor = max(1, round(min(wanted, min(shape) / BLOCK)))
        self.size = height // self.factor, width // self.factor
        # A pyramid needs three blocks a side for its second level.
        self.shape = tuple(max(-(-side // (BLOCK * self.factor)), 3) * BLOCK for side in shape)
        self.plates, self.max_age = plates, max_age
        self.frames: dict[int, WorkingFrame] = {}
        self.flows: dict[int, tuple[Motion, Motion]] = {}  # from a frame to the next, and back
        self.key_frames: dict[int, InventedFrame] = {}
        self.anchors: dict[int, int] = {}
        self.grain_strength = 0.0
        self._last_mask: _WorkingMask | None = None

    def _padded(self, blocks: Mask) -> Mask:
        padded = np.zeros(self.shape, bool)
        padded[: blocks.shape[0], : blocks.shape[1]] = blocks
        return padded

    def shrink(self, image: Image) -> Floats:
        """(H, W, 4) RGBA of a full-size picture in which nothing is hidden."""
        return shrink(image, self._padded(np.ones(self.size, bool)), self.factor)

    def prepare(self, image: Image, mask: Mask, time: float) -> WorkingFrame:
        last = self._last_mask  # read once, as frames are prepared side by side
        if last is None or last.full_size is not mask:
            last = self._last_mask = self._working_mask(mask)
        colour = shrink(image, last.seen, self.factor)
        pyramid, _ = flow.levelled_pyramid(self._for_matching(colour))
        checksum = zlib.crc32(last.distance.data)
        return WorkingFrame(image, mask, time, colour, pyramid, last.hole, last.distance, checksum)

    def _working_mask(self, mask: Mask) -> _WorkingMask:
        hole = self._padded(touched_blocks(mask, self.factor))
        seen = self._padded(~hole[: self.size[0], : self.size[1]])
        distance = cv2.distanceTransform((~hole).view(np.uint8), cv2.DIST_L2, 3)
        distance = downsample(np.minimum(distance, _P.farthest_mask), flow.STRIDE)
        return _WorkingMask(mask, seen, hole, distance)

    def _for_matching(self, colour: Floats) -> Floats:
        """Heavy grain is smoothed away, or it would pass for texture that finds no match."""
        sigma = min(self.grain_strength / self.factor * _P.blur_per_grain, _P.most_blur)
        if sigma < _P.least_blur:
            return colour
        return np.asarray(cv2.GaussianBlur(colour, (0, 0), sigma) * colour[..., ALPHA, None])

    def is_locked(self, one: int, other: int) -> bool:
        """Whether the camera stood still from one frame to the other."""
        return one in self.anchors and self.anchors[one] == self.anchors.get(other)

    def mask_moves(self, number: int) -> bool:
        neighbours = (self.frames.get(number + step) for step in (-1, 1))
        return any(frame and frame.mask_differs(self.frames[number]) for frame in neighbours)

    def motion(self, number: int, direction: int) -> Motion | None:
        """To frame `number + direction` (1 or -1); None at an end or a cut."""
        pair = self.flows.get(min(number, number + direction))
        return pair and pair[direction < 0]

    def motions(self, number: int) -> list[Motion]:
        """To each frame that is beside this one in its shot."""
        return [motion for way in (-1, 1) if (motion := self.motion(number, way))]

    def walk(self, number: int, direction: int) -> Iterator[tuple[int, Motion]]:
        """Each further frame of the shot, with the motion that leads to it."""
        while motion := self.motion(number, direction):
            number += direction
            yield number, motion

    def measure(self, earlier: int) -> MeasuredPair | None:
        """The flow between a frame and the next; None at a cut."""
        one, other = self.frames[earlier], self.frames[earlier + 1]
        matching = submit(flow.match, one.pyramid, other.pyramid, reach=_P.search_reach)
        back, there = flow.match(other.pyramid, one.pyramid, reach=_P.search_reach), matching()
        if is_cut(one.colour, other.colour, there, back):
            return None
        splitting = submit(completion.split, back, there)
        return MeasuredPair(completion.split(there, back), splitting())

    def complete(self, earlier: int, pair: MeasuredPair) -> tuple[Motion, Motion]:
        frames = self.frames[earlier], self.frames[earlier + 1]
        one, other = (downsample(flow.unpadded(it.pyramid[0]), flow.STRIDE) for it in frames)
        completing = submit(completion.complete, pair.forward, one)
        backward, forward = completion.complete(pair.backward, other), completing()
        fields = completion.reconciled(forward, backward), completion.reconciled(backward, forward)
        there, back = (
            Motion(field, measured.homography, foreground(measured, field, frame.mask_distance))
            for field, measured, frame in zip(fields, pair, frames, strict=True)
        )
        return there, back
