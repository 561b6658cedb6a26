"""The box behind a caption: four straight steps around it, which the scene's detail lacks."""

from itertools import pairwise

import numpy as np

from outframe.common.arrays import Floats, Mask
from outframe.common.boxes import Box
from outframe.engines.unblending import hull
from outframe.overlays.geometry import bounds, dilated, eroded, gaps, painted
from outframe.overlays.samples import Samples

_REACH = 1.2  # heights of a line, within which its box ends above and below
_STEP = 5.0  # levels: the least step...
_ALONG = 0.7  # ...that this share of a side has
_PIECES = 12  # in which a side is measured, so that the scene's detail averages out
_BAND = 2  # px from a side, and in width, of the strips whose colours are compared
_TRIM = 0.4  # heights beyond a side, in which a stripe belongs to the box...
_TRIM_STEP = 25.0  # ...if it ends in a step of so many levels


def backing_of(samples: Samples, ink: Mask) -> Mask | None:
    """Each line may have a box of its own width. One that reaches the crop's side is a band."""
    rows = _rows(samples, ink)
    if not rows:
        return None
    clear = ~dilated(ink, 1.5)
    across, down = (
        _wide(it * clear[..., None], axis) for it, axis in zip(samples.steps, (1, 0), strict=True)
    )
    across, reach = across.transpose(1, 0, 2), round(_REACH * samples.height)
    found = []
    for sign in 1, -1:  # of the step into the box
        top = _side(sign * down, rows[0], rows[0].top - 1, -reach)
        bottom = _side(-sign * down, rows[-1], rows[-1].bottom - 1, reach)
        if top and bottom:
            found.append((min(top[1], bottom[1]), sign, top[0] + 1, bottom[0] + 1))
    if not found:
        return None
    _, sign, top_row, bottom_row = max(found)
    cuts = [top_row, *((a.bottom + b.top) // 2 for a, b in pairwise(rows)), bottom_row]
    width, boxes = samples.shape[1], []
    for row, (start, stop) in zip(rows, pairwise(cuts), strict=True):
        span = Box(start, 0, stop, 0)
        left = _side(sign * across, span, row.left - 1, -width)
        right = _side(-sign * across, span, row.right - 1, width)
        ends = [side[0] + 1 if side else edge for side, edge in ((left, 0), (right, width))]
        boxes.append(Box(ends[0], start, ends[1], stop))
    # The upper and lower sides must run the whole way, and no further.
    for steps, box, y in (sign * down, boxes[0], top_row), (-sign * down, boxes[-1], bottom_row):
        if _height(steps[y - 1 : y, box.left : box.right])[0] < _STEP:
            return None
    backing = painted(boxes, samples.shape)
    # A thin line in the scene has a step too, but the same colour on both sides.
    inner = eroded(backing, _BAND) & ~eroded(backing, 2 * _BAND) & clear
    outer = dilated(backing, 2 * _BAND) & ~dilated(backing, _BAND)
    if not (inner.any() and outer.any()):
        return None
    contrast = sign * (np.median(samples.median[inner]) - np.median(samples.median[outer]))
    if contrast < _STEP or samples.bare[inner].mean() > _ALONG:
        return None
    return painted(_trimmed(boxes, down, round(_TRIM * samples.height)), samples.shape)


def _rows(samples: Samples, ink: Mask) -> list[Box]:
    """The ink's box in each row of text, from the top."""
    rows: list[Box] = []
    for line in sorted(samples.lines, key=lambda it: it.top):
        if rows and gaps(rows[-1], line)[1] < -line.shape[0] / 2:
            line = hull([rows.pop(), line])
        rows.append(line)
    boxes = (bounds(ink & painted([it], ink.shape)) for it in rows)
    return [it for it in boxes if min(it.shape)]


def _wide(steps: Floats, axis: int) -> Floats:
    """With half of each neighbour, as scaling spreads a step over two pixels."""
    return np.asarray(steps + (np.roll(steps, 1, axis) + np.roll(steps, -1, axis)) / 2)


def _height(steps: Floats) -> Floats:
    """Of the step that most of each row of (N, length, 3) has."""
    pieces = np.array_split(steps.mean(2), max(min(_PIECES, steps.shape[1] // 2), 1), axis=1)
    return np.asarray(np.quantile([it.mean(1) for it in pieces], 1 - _ALONG, axis=0))


def _side(steps: Floats, span: Box, start: int, reach: int) -> tuple[int, float] | None:
    """The row of the highest step over the columns of `span`, from `start` on; and its height."""
    first, last = np.clip(sorted((start, start + reach)), 0, len(steps) - 1)
    if span.left >= span.right:
        return None
    heights = _height(steps[first : last + 1, span.left : span.right])
    best = int(np.argmax(heights))
    return (first + best, float(heights[best])) if heights[best] > _STEP else None


def _trimmed(boxes: list[Box], down: Floats, reach: int) -> list[Box]:
    """With any stripe along the top or the bottom."""
    more = []
    for box, row, way in (boxes[0], boxes[0].top - 1, -1), (boxes[-1], boxes[-1].bottom - 1, 1):
        for other in range(row + way * reach, row + 2 * way, -way):
            if 0 <= other < len(down):
                steps = np.abs(down[other, box.left : box.right]).max(1)
                beyond = np.abs(down[other, box.right + 2 :][: 2 * reach]).max(1)
                if np.quantile(steps, 0.1) > _TRIM_STEP > (beyond.mean() if len(beyond) else 0):
                    more.append(Box(box.left, min(row, other) + 1, box.right, max(row, other) + 1))
                    break
    return boxes + more
