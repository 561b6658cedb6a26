"""Putting a source frame and RGB patches into the planes of an output frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import cv2
import numpy as np

from outframe.common.arrays import Array, Image, Mask, white_level
from outframe.common.boxes import Box
from outframe.media.frame import Frame
from outframe.media.layout import Layout

_TILE = 32


@dataclass(frozen=True, eq=False)
class Patch:
    """New RGB or RGBA for a rectangle of the output whose top left corner is (`left`, `top`).

    Only those where `changed` is True are used; all of them if it is None.
    """

    image: Image
    changed: Mask | None = None
    left: int = 0
    top: int = 0


def place(canvas: Frame, source: Frame, offset: tuple[int, int]) -> None:
    """Put `source` at `offset` in `canvas`: sample for sample wherever the layouts allow."""
    (left, top), (width, height), layout = offset, source.size, canvas.layout
    box = Box(left, top, left + width, top + height)
    if layout.chroma_step == (1, 1) != source.layout.chroma_step and layout.model == "yuv":
        source = source.with_full_chroma()
    if _samples(source.layout) == _samples(layout) and is_aligned(offset, layout):
        for index, step in enumerate(layout.steps[: layout.colour_planes]):
            canvas.planes[index][box.slices(step)] = source.planes[index]
    else:
        paint(canvas, Patch(source.rgb(), None, left, top))
    if layout.alpha and source.layout.alpha:
        scale = np.float32(layout.peak / source.layout.peak)
        canvas.planes[-1][box.slices()] = _quantised(source.planes[-1] * scale, layout)


def clear(canvas: Frame, *, opaque: bool) -> None:
    """Make the whole canvas black."""
    layout = canvas.layout
    for plane, black in zip(canvas.planes, layout.from_rgb[:, 3], strict=False):
        plane[:] = black
    if layout.alpha:
        canvas.planes[-1][:] = layout.peak * opaque


def paint(canvas: Frame, patch: Patch, *, exact: bool = False, matte: bool = False) -> None:
    """Convert the changed pixels of `patch`, and no others, into the canvas's planes.

    Args:
        exact: Leave alone a chroma sample that changed and unchanged pixels share.
        matte: Make the changed pixels opaque, unless the patch has alpha.
    """
    layout = canvas.layout
    changed = np.ones(patch.image.shape[:2], bool) if patch.changed is None else patch.changed
    for part in _occupied(changed, patch.left, patch.top):
        mask = changed[part.slices()]
        left, top = patch.left + part.left, patch.top + part.top
        box = Box(left, top, left + mask.shape[1], top + mask.shape[0])
        image = patch.image[part.slices()]
        samples = _converted(image[..., :3], layout)
        for plane, values, step in zip(canvas.planes, samples, layout.steps, strict=False):
            where = mask
            if step != (1, 1):
                values, where = _subsampled(values, mask, box, step, canvas.size, exact)
            np.copyto(plane[box.slices(step)], _quantised(values, layout), where=where)
        if layout.alpha and image.shape[2] == 4:
            alpha = image[mask, 3] * np.float32(layout.peak / white_level(image))
            canvas.planes[-1][box.slices()][mask] = _quantised(alpha, layout)
        elif matte:
            canvas.planes[-1][box.slices()][mask] = layout.peak


def is_aligned(position: tuple[int, int], layout: Layout) -> bool:
    """Whether a position, or a size, falls between chroma samples and not inside one."""
    return not any(value % step for value, step in zip(position, layout.chroma_step, strict=True))


def _samples(layout: Layout) -> tuple[object, ...]:
    """What two layouts must share for their colour planes to mean the same."""
    return layout.sample_type, layout.chroma_step, layout.from_rgb.tolist()


def _occupied(mask: Mask, left: int, top: int) -> Iterator[Box]:
    """A few boxes that cover `mask`, cut on the tiles of a canvas where it lies at (left, top)."""
    height, width = mask.shape
    columns = [0, *range(_TILE - left % _TILE, width, _TILE), width]
    rows = [0, *range(_TILE - top % _TILE, height, _TILE), height]

    def run_edges(band: int) -> list[int]:
        used = np.logical_or.reduceat(mask[rows[band] : rows[band + 1]].any(axis=0), columns[:-1])
        return [columns[edge] for edge in np.flatnonzero(np.diff(used, prepend=0, append=0))]

    for edges, group in groupby(range(len(rows) - 1), run_edges):
        bands = list(group)
        for start, stop in zip(edges[::2], edges[1::2], strict=True):
            yield Box(start, rows[bands[0]], stop, rows[bands[-1] + 1])


def _converted(image: Image, layout: Layout) -> list[Array]:
    """The sample values of an RGB image, one full-size plane for each colour plane."""
    white = white_level(image)
    if layout.model == "rgb" and white == layout.peak:
        red, green, blue = cv2.split(image)
        return [green, blue, red]
    matrix = layout.from_rgb / [white, white, white, 1]
    return list(cv2.split(cv2.transform(image.astype(np.float32), matrix)))


def _subsampled(
    values: Array, mask: Mask, box: Box, step: tuple[int, int], size: tuple[int, int], exact: bool
) -> tuple[Array, Mask]:
    """The mean of the changed pixels under each chroma sample, and which samples to write."""
    across, down = step
    border = (box.top % down, -box.bottom % down, box.left % across, -box.right % across)

    def mean(plane: Array) -> Array:
        whole = cv2.copyMakeBorder(plane, *border, cv2.BORDER_CONSTANT, value=[0])
        return cv2.resize(whole, None, fx=1 / across, fy=1 / down, interpolation=cv2.INTER_AREA)

    weight = mask.astype(np.float32)
    share = mean(weight)
    needed = np.full_like(share, 1 if exact else 0.1)
    # The last samples of an odd-sized picture hang over its edge.
    if box.right == size[0] and box.right % across:
        needed[:, -1] /= 2
    if box.bottom == size[1] and box.bottom % down:
        needed[-1] /= 2
    return mean(values * weight) / np.maximum(share, 0.1), share >= needed


def _quantised(values: Array, layout: Layout) -> Array:
    if values.dtype.kind == "f" and not layout.floating:
        values = np.rint(values).clip(0, layout.peak)
    return values.astype(layout.sample_type, copy=False)
