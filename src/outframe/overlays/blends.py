"""How opaque an overlay is, from colours just inside and just outside its edge."""

from typing import NamedTuple

import numpy as np

from outframe.common.arrays import Array, Floats
from outframe.engines.unblending import LUMA

_MOST_ALPHA = 0.85  # above this, too little of the scene comes through to be worth restoring
_LEAST_ALPHA = 0.08
_FULLEST = 0.85  # the quantile of the pixels inside that is surely covered in full
_VARIED = 5.0  # levels: the least spread of the scene that says how much comes through
_RELATED = 0.4  # the least correlation between the two sides, if anything does
_NOISE = 3.0  # levels: a change over time that is more than the codec's
_PURE = 40.0  # levels within which an ink is taken for white or black, as most are...
_PURE_ALPHA = 0.12  # ...or within which that would change alpha
_TINT = 6.0  # levels by which such an ink may miss the mean colour inside


class Ink(NamedTuple):
    alpha: float
    ink: Floats  # RGB; the mean, if there are several


def fit_blend(inside: Array, outside: Array, *, guess: bool) -> Ink | None:
    """From (T, N, 3) colours of N pairs of pixels. None if it is opaque.

    The scene varies as much on both sides, so the ratio of their spreads is 1 - alpha. Unlike a
    regression, that is not lowered by the detail in which the two sides differ. It is taken
    on luma, as chroma is blurred across the edge.

    Args:
        guess: Where the scene is too plain to tell, take the ink for white or black.
    """
    inside, outside = inside.astype(np.float32), outside.astype(np.float32)
    over, under = inside.mean((0, 1)), outside.mean((0, 1))
    if _least_alpha(inside.mean(0), outside.mean(0)) > _MOST_ALPHA:
        return None
    pure = _pure(over, under)
    for axes in 0, (0, 1):  # over time alone if possible, which holds for any number of inks
        ours, theirs = (it - it.mean(axes, keepdims=True) for it in (inside @ LUMA, outside @ LUMA))
        if (spread := np.sqrt(np.mean(theirs**2))) > _VARIED:
            break
    else:
        return pure if guess else None
    own_spread = np.sqrt(np.mean(ours**2))
    alpha = float(1 - own_spread / spread)
    is_related = np.mean(ours * theirs) > _RELATED * spread * own_spread
    if alpha > _MOST_ALPHA or not (is_related or (axes == 0 and own_spread > _NOISE)):
        return None
    alpha = max(alpha, _LEAST_ALPHA)
    ink = under + (over - under) / alpha
    if pure and (np.abs(ink - pure.ink).max() < _PURE or alpha < pure.alpha + _PURE_ALPHA):
        return pure
    return Ink(alpha, ink)


def _least_alpha(over: Floats, under: Floats) -> float:
    """No ink is whiter than white, or blacker than black. From (N, 3) colours."""
    room = np.where(over > under, 255 - under, under)
    alphas = np.abs(over - under) / np.maximum(room, _PURE)
    return float(np.quantile(alphas.max(1), _FULLEST))


def _pure(over: Floats, under: Floats) -> Ink | None:
    """The blend with white or black that turns one colour into the other, if there is one."""
    ink = np.full(3, 255 * (over.sum() > under.sum()), np.float32)
    alpha = float((over - under) @ (ink - under) / max((ink - under) @ (ink - under), 1))
    misses = np.abs(under + alpha * (ink - under) - over).max() > _TINT
    return None if misses or not 0 < alpha < _MOST_ALPHA else Ink(alpha, ink)
