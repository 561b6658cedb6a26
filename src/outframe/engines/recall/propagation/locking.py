"""Telling when the camera is locked off, so that noise in the flow is not taken for motion."""

from collections.abc import Iterator, Mapping

import cv2
import numpy as np

from outframe.common.arrays import Floats, Image
from outframe.common.grids import positions, upsample
from outframe.engines.recall.propagation.completion import CERTAINTY, FB_ERROR, RANK
from outframe.engines.recall.propagation.frames import FrameBuffer, MeasuredPair, WorkingFrame
from outframe.engines.recall.propagation.homography import homography_flow
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.motion import flow

_P = PARAMETERS.locking


def has_stayed(shifts: Floats, certainties: Floats) -> bool:
    """Whether most of a picture is where it was, by the (h, w, 2) flow of its patches."""
    window = _P.window, _P.window
    sums = cv2.blur(shifts * certainties[..., None], window)
    stayed = np.abs(sums).sum(axis=2) < _P.most_shift * cv2.blur(certainties, window)
    return bool(certainties[stayed].sum() > _P.least_share * certainties.sum() > 0)


def lock(buffer: FrameBuffer, pairs: Mapping[int, MeasuredPair]) -> None:
    """Note the locked-off runs among consecutive `pairs`, and take the camera out of their flow."""
    for anchor, numbers in _locked_runs(buffer, pairs):
        buffer.anchors.update(dict.fromkeys([*numbers, numbers.stop], anchor))
        for measured in (each for number in numbers for each in pairs[number]):
            measured.residual[..., :RANK] += measured.homography[..., :FB_ERROR]
            measured.homography[:] = 0


def _locked_runs(
    buffer: FrameBuffer, pairs: Mapping[int, MeasuredPair]
) -> Iterator[tuple[int, range]]:
    """Runs of pairs, each with the frame whose view they keep.

    A slow pan hides in the noise of one pair, so that frame is matched again now and then.
    """
    anchor = checked = min(pairs)
    for number, (forward, _) in pairs.items():
        shifts = forward.homography[..., :FB_ERROR] + forward.residual[..., :RANK]
        stayed = has_stayed(shifts, forward.residual[..., CERTAINTY].copy())
        if stayed and number + 1 - checked < _P.check_every and number + 1 in pairs:
            continue
        if stayed and _is_same_view(buffer.frames[anchor], buffer.frames[number + 1]):
            yield anchor, range(checked, number + 1)
        else:
            anchor = number + 1
        checked = number + 1


def _is_same_view(one: WorkingFrame, other: WorkingFrame) -> bool:
    matches = flow.match(one.pyramid, other.pyramid)
    return has_stayed(matches.flow, flow.certainties(matches))


def registered(buffer: FrameBuffer, image: Image, number: int) -> Image | None:
    """A picture from long ago, moved onto a frame; None unless both show much the same view."""
    now = buffer.frames[number]
    matches = flow.match(now.pyramid, buffer.prepare(image, now.mask, now.time).pyramid)
    certainties = flow.certainties(matches)
    if has_stayed(matches.flow, certainties):
        return image
    if matches.agreement < _P.least_agreement:
        return None
    shifts = homography_flow(matches.flow, certainties) * buffer.factor
    where = positions(image.shape) + upsample(shifts, flow.STRIDE * buffer.factor, image.shape)
    return cv2.remap(image, where, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)
