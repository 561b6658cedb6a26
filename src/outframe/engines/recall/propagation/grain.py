"""Measuring the grain around a hole, and making fresh grain like it.

Grain is what differs between two aligned frames, evenly all over the picture. Misalignment also
makes them differ, but only where there is detail, which tells the two apart.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from outframe.common.arrays import Array, Floats, Image, Mask, as_type, white_level
from outframe.common.grids import positions, touched_blocks, upsample
from outframe.common.jit import kernel
from outframe.common.parallel import parallel_map
from outframe.common.simd import as_lines, load_pixel, pixel, store_colour
from outframe.engines.base import Window
from outframe.engines.recall.propagation import chains
from outframe.engines.recall.propagation.completion import FB_ERROR
from outframe.engines.recall.propagation.frames import FrameBuffer, WorkingFrame
from outframe.engines.recall.propagation.locking import has_stayed
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.engines.recall.propagation.region import HoleRegion
from outframe.motion import flow
from outframe.view import Origin, View

_P = PARAMETERS.grain
_TILE = 256  # px a side
_SEEN = int(Origin.SEEN)


class Grain(NamedTuple):
    """Gaussian noise. As in AV1's film grain, each frame takes it from a random place in a tile."""

    tile: Floats  # (N, N, 4): RGB with white at 255, and a 0
    strength: float  # its standard deviation in grey

    @classmethod
    def of(cls, mixing: Floats, size: float) -> "Grain":
        """`mixing` takes three unit noises to RGB. A Gaussian of sigma `size` px smooths them."""
        noise = np.random.default_rng(0).standard_normal((_TILE, _TILE, 3), np.float32)
        taps = cv2.getGaussianKernel(7, size)
        taps = taps / np.linalg.norm(taps)
        smooth = cv2.sepFilter2D(noise, -1, taps, taps)
        tile = cv2.transform(smooth, np.pad(mixing, [(0, 1), (0, 0)]))
        return cls(tile, float(np.linalg.norm(mixing.mean(axis=0))))

    def add_to(self, view: View, region: HoleRegion, shares: Floats, seed: int) -> None:
        """To what is filled. `shares` of its variance are (H, W) over the region."""
        down, across = np.random.default_rng(seed).integers(_TILE, size=2).tolist()
        scales = np.sqrt(shares) * np.float32(white_level(view.image) / 255)
        lines, place = as_lines(view.image), (region.corner, region.factor)
        _add(lines, view.origin, *place, scales, self.tile, down, across)


@kernel
def _add(
    lines: Image,
    origin: Array,
    corner: chains.Corner,
    factor: int,
    scales: Floats,
    tile: Floats,
    down: int,
    across: int,
) -> None:
    left, top = corner[0] * factor, corner[1] * factor
    for y in range(top, min(top + scales.shape[0] * factor, origin.shape[0])):
        for x in range(left, min(left + scales.shape[1] * factor, origin.shape[1])):
            if origin[y, x] != _SEEN:
                scale = scales[(y - top) // factor, (x - left) // factor]
                colour = pixel(lines[y, 3 * x], lines[y, 3 * x + 1], lines[y, 3 * x + 2], 0)
                noise = load_pixel(tile, (y - down) % _TILE, (x - across) % _TILE) * scale
                store_colour(lines, y, 3 * x, colour + noise)


def measure_grain(buffer: FrameBuffer, window: Window) -> Grain | None:
    """None if there is none to speak of, or if it cannot be told from the scene's own motion."""
    if not (changes := list(parallel_map(partial(_change, buffer, window), _pairs(window)))):
        return None
    tiles = np.concatenate([tiles for tiles, _ in changes])
    if len(tiles) < _P.fewest_tiles:
        return None
    grey = tiles.mean(axis=3)
    variances = np.mean(grey * grey, axis=(1, 2))
    is_locked = all(stayed for _, stayed in changes)
    usual = np.quantile(variances, 0.5 if is_locked else _P.aligned_share)
    quiet = variances <= _P.quiet_factor * usual
    if usual < _P.least_variance or quiet.mean() < _P.least_quiet_share:
        return None

    colours, grey = tiles[quiet].reshape(-1, 3), grey[quiet]
    values, vectors = np.linalg.eigh(colours.T @ colours / len(colours))
    neighbours = np.mean(grey[:, 1:] * grey[:, :-1]) + np.mean(grey[..., 1:] * grey[..., :-1])
    correlation = np.clip(neighbours / (2 * np.mean(grey * grey)), 0.01, 0.9)
    # White noise under a Gaussian of this sigma has that correlation between neighbours.
    return Grain.of(vectors * np.sqrt(values.clip(0)), float(np.sqrt(-0.25 / np.log(correlation))))


def denoised(buffer: FrameBuffer, number: int) -> Image:
    """A frame averaged with its neighbours, wherever they differ from it by no more than grain."""
    frame, factor = buffer.frames[number], buffer.factor
    most = _P.most_change * (buffer.grain_strength * white_level(frame.pixels) / 255) ** 2

    def matched(neighbour: tuple[WorkingFrame, Floats]) -> tuple[Image, Mask]:
        other, shifts = neighbour
        shifts = upsample(shifts * factor, flow.STRIDE * factor, frame.mask.shape)
        image, hidden = _aligned(other.pixels, other.mask, shifts)
        difference = cv2.subtract(image, frame.pixels, dtype=cv2.CV_32F)
        change = cv2.transform(np.square(difference, out=difference), np.full((1, 3), 1 / 3))
        change[hidden | frame.mask | np.isnan(change)] = 0
        return image, ~hidden & (cv2.blur(change, (5, 5)) < most)

    sums, counts = frame.pixels.astype(np.float32), np.ones(frame.mask.shape, np.float32)
    for image, same in parallel_map(matched, _neighbours(buffer, number)):
        cv2.accumulate(image, sums, same.view(np.uint8))
        counts += same
    return as_type(sums / counts[..., None], frame.pixels.dtype)


def _neighbours(buffer: FrameBuffer, number: int) -> Iterator[tuple[WorkingFrame, Floats]]:
    """Each with the (h, w, 2) flow to it."""
    everywhere = np.ones([side // flow.STRIDE for side in buffer.shape], bool)
    for way in (-1, 1):
        chain = np.zeros((*everywhere.shape, 4), np.float32)
        for at, motion in islice(buffer.walk(number, way), _P.averaged):
            chains.extend(chain, (0, 0), motion.flow, everywhere)
            yield buffer.frames[at], chain[..., :FB_ERROR].copy()


def _aligned(image: Image, mask: Mask, shifts: Floats) -> tuple[Image, Mask]:
    """A picture and its mask, warped by whole pixels, since interpolation would smooth grain."""
    where, nearest = np.rint(positions(shifts.shape) + shifts), cv2.INTER_NEAREST
    seen = cv2.remap((~mask).view(np.uint8), where, None, nearest)
    return cv2.remap(image, where, None, nearest), np.asarray(seen == 0)


def _pairs(window: Window) -> list[tuple[int, int]]:
    """A few pairs of frames, spread over the window."""
    numbers = [n for n in range(len(window.frames)) if n not in window.plates]
    pairs = list(zip(numbers, numbers[_P.gap :], strict=False))
    return pairs[len(pairs) // (2 * _P.pairs) :: len(pairs) // _P.pairs + 1]


def _change(buffer: FrameBuffer, window: Window, pair: tuple[int, int]) -> tuple[Floats, bool]:
    """Tiles of two frames' difference, and whether the camera stayed."""
    images, masks, (first, last) = window.frames, window.masks, pair
    one, other = (buffer.prepare(images[n], masks[n], 0).pyramid for n in pair)
    matches = flow.match(one[1:], other[1:], reach=PARAMETERS.frames.search_reach)
    stayed = has_stayed(2 * matches.flow, flow.certainties(matches))
    scale = 2 * buffer.factor
    shifts = upsample(matches.flow * (scale * (not stayed)), scale * flow.STRIDE, masks[0].shape)
    image, hidden = _aligned(images[last], masks[last], shifts)
    return _tiles([images[first], image], hidden | masks[first]), stayed


def _tiles(images: Sequence[Image], hidden: Mask) -> Floats:
    """(n, side, side, 3): one picture's share of the two's difference, less each tile's mean."""
    side, (one, other) = _P.tile, images
    rows, columns = (length // side for length in hidden.shape)

    def cut(image: Image) -> Floats:
        grid = image[: rows * side, : columns * side].reshape(rows, side, columns, side, 3)
        return np.asarray(grid.swapaxes(1, 2)[chosen[:, 0], chosen[:, 1]], np.float32)

    usable = np.argwhere(~touched_blocks(hidden, side)[:rows, :columns])
    chosen = usable[:: len(usable) // _P.most_tiles + 1]
    tiles = (cut(one) - cut(other)) * np.float32(255 / white_level(one) / np.sqrt(2))
    tiles = tiles[np.isfinite(tiles).all(axis=(1, 2, 3))]
    return np.asarray(tiles - tiles.mean(axis=(1, 2), keepdims=True))
