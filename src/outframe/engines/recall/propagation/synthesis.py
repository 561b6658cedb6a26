"""What no frame shows is invented on a few key frames, which then serve all others as sources."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from outframe.common.arrays import Floats, Image, Mask, as_type, white_level
from outframe.common.grids import dilated, downsample, upsample
from outframe.common.parallel import parallel_map
from outframe.common.simd import ALPHA
from outframe.engines.painters import Painter
from outframe.engines.recall.propagation.completion import SPEED
from outframe.engines.recall.propagation.compositing import Draft, draft, finish
from outframe.engines.recall.propagation.frames import FrameBuffer, InventedFrame
from outframe.engines.recall.propagation.grain import denoised
from outframe.engines.recall.propagation.parameters import PARAMETERS
from outframe.fill.pyramid import push_pull
from outframe.fill.texture import synthesise
from outframe.motion.flow import STRIDE

_P = PARAMETERS.synthesis


def add_key_frames(
    buffer: FrameBuffer,
    numbers: Sequence[int],
    frame_size: tuple[int, int],
    painter: Painter | None,
) -> dict[int, Draft]:
    """Invent what these frames lack. Returns the drafts made on the way that lacked nothing."""
    drafts: dict[int, Draft] = {}
    for probes in _probes(buffer, numbers):
        drafts.update(zip(probes, parallel_map(partial(draft, buffer), probes), strict=True))
        known = len(buffer.key_frames)
        for number in probes:
            if _lacks_texture(drafts[number]) and len(buffer.key_frames) > known:
                drafts[number] = draft(buffer, number)
            if _lacks_texture(drafts[number]):
                own, fresh = drafts.pop(number), np.zeros(buffer.shape, bool)
                if own.in_front.any():  # which would stay behind in every other frame
                    own = draft(buffer, number, foreground=False)
                fresh[own.region.box] = own.smooth
                keep_key_frame(
                    buffer, number, _invented(buffer, own, max(frame_size), painter), fresh
                )
    return drafts


def _lacks_texture(own: Draft) -> bool:
    return bool(np.count_nonzero(~dilated(~own.smooth, _P.sliver_radius)) > _P.most_smooth)


def keep_key_frame(buffer: FrameBuffer, number: int, image: Image, fresh: Mask) -> None:
    """`fresh` is (H, W): what was invented on this frame, and not copied into it."""
    near = downsample(dilated(fresh, STRIDE).astype(np.float32), STRIDE)
    colour = buffer.shrink(image)
    copied = _is_background(buffer, number) * np.float32(_P.copied_weight)
    buffer.key_frames[number] = InventedFrame(image, colour, np.maximum(near, copied))


def _probes(buffer: FrameBuffer, numbers: Sequence[int]) -> tuple[list[int], list[int]]:
    """The frames to try as key frames, in two rounds.

    The ends come first, and then ever closer frames between: so few key frames cover the most.
    But a subject beside the hole would be smeared into it, so frames that show one come last.
    """
    if not numbers:
        return [], []
    places = sorted({*range(0, len(numbers), _P.probe_every), len(numbers) - 1})
    busy = {place: _subject_share(buffer, numbers[place]) for place in places}
    calm = [place for place in places if busy[place] <= min(busy.values()) + _P.calm_share]
    ends = sorted({calm[0], calm[-1]})
    others = sorted({*places} - {*ends}, key=lambda n: (0 if n in calm else busy[n], -(n & -n), n))
    return [numbers[place] for place in ends], [numbers[place] for place in others]


def _subject_share(buffer: FrameBuffer, number: int) -> float:
    """Of the patches in and around a frame's hole."""
    near = buffer.frames[number].mask_distance < PARAMETERS.sources.ring
    return 1 - float(_is_background(buffer, number)[near].mean())


def _invented(buffer: FrameBuffer, own: Draft, frame_side: int, painter: Painter | None) -> Image:
    """The full-size frame, with paint or texture where its draft is smooth."""
    region = own.region
    mask, image = (
        buffer.frames[region.number].mask,
        finish(buffer, region.number, {region.number: own}).view.image,
    )
    if buffer.grain_strength:  # which would freeze in the texture
        np.copyto(image, denoised(buffer, region.number), where=~mask[..., None])

    def full_size(part: Mask) -> Mask:
        whole = np.zeros(buffer.shape, bool)
        whole[region.box] = part
        wide = whole.repeat(region.factor, 0).repeat(region.factor, 1)
        return np.asarray(wide[: mask.shape[0], : mask.shape[1]] & mask)

    hole, unseen = full_size(dilated(own.smooth, 1)), full_size(own.ages == 0)
    if painter is not None:
        return painter(image, hole)
    scale = np.float32(255 / white_level(image))
    picture = np.nan_to_num(image * scale, posinf=255, neginf=0)
    patches = _is_background(buffer, region.number).astype(np.float32)
    sources = ~unseen & (upsample(patches, STRIDE * region.factor, mask.shape) > 0.5)
    is_enough = np.count_nonzero(sources) > _P.least_background * np.count_nonzero(~unseen)
    picture = synthesise(picture, hole, sources=sources if is_enough else ~unseen)
    if unseen[[0, -1]].any() or unseen[:, [0, -1]].any():
        picture = _calmed(picture, unseen, frame_side)
    image[hole] = as_type(picture[hole] / scale, image.dtype)
    return image


def _is_background(buffer: FrameBuffer, number: int) -> Mask:
    """(h, w): the patches that are clear of a moving subject, which is never to be copied."""
    speeds = np.zeros([side // STRIDE for side in buffer.shape], np.float32)
    for motion in buffer.motions(number):
        speeds = np.maximum(speeds, motion.flow[..., SPEED])
    return ~dilated(speeds > _P.subject_speed, 1)


def _calmed(picture: Floats, unseen: Mask, frame_side: int) -> Floats:
    """A margin that blurs ever more with distance from what was seen, as editors make them.

    Far out it takes the mean colour of each row, so sky and ground go on, but not what happens to
    stand at the edge. Above and below the picture, that is of each column.
    """
    distance = cv2.distanceTransform(unseen.view(np.uint8), cv2.DIST_L2, 3) / frame_side
    radius = np.maximum(distance - _P.sharp_margin, 0) * (_P.blur_slope * frame_side)
    own = np.exp(-(np.minimum(distance / _P.calm_margin, 4) ** 2))[..., None]
    opaque = cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA)
    seen = opaque * ~unseen[..., None]
    lines = seen.sum(0, keepdims=True) + seen.sum(1, keepdims=True)
    evidence = opaque * own + lines * ((1 - own) / (lines[..., ALPHA, None] + 1e-3))
    return push_pull(evidence / (radius * radius + 1e-3)[..., None])[..., :3]
