"""From the model's three answers to a click, to the whole object that was clicked.

The model's rating does not tell a whole from a part. It says what a click at that very point would
usually mean, so from a shoe it rates the shoe at 0.9 and its wearer at 0.05, however well it has
drawn them. A second click, elsewhere in the supposed whole, tells whether that is one thing.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import cv2
import numpy as np

from outframe.common.arrays import Floats, Mask

if TYPE_CHECKING:
    from outframe.selection.sam import Point, Proposal

_CLEAR, _SURE, _DOUBTFUL = 0.9, 0.8, 0.3  # ratings
# Stability scores. Below the first a mask is noise, and below the second a blur. Above the third
# it is as crisp as that of one object, which neighbours taken together seldom are.
_NOISE, _BLURRED, _CRISP = 0.3, 0.5, 0.8
_BACKDROP = 0.2  # the share of the picture's border beyond which a region is ground, wall or sky
_PIECE = 0.8  # the share of one object's area that its largest connected piece holds
_SHARED = 0.6  # of a part, which must lie in its whole: a wearer's outline differs from a shoe's
_WORTH_ASKING = 0.1  # of what is taken: the least area beyond it that earns a further click
_FRINGE = -3  # the logit down to which a pixel may yet belong to a blurred mask
_FURTHER_CLICKS = 3


def whole_first(
    ranked: list["Proposal"], propose: Callable[[list["Point"]], list["Proposal"]]
) -> tuple[Floats, ...]:
    """The logits of the whole object, then of the other answers, which are `ranked` by rating."""
    part = ranked[0]
    whole = max((each for each in ranked if _is_object(each, part)), key=_area, default=part)
    # Where the rest of the object may lie: in the other answers, and in a blurred one's fringe.
    hints = [each for each in ranked if each is whole or _stability(each) > _NOISE]
    hinted = np.any([each.logits > 0 for each in hints], axis=0)
    asked = np.zeros_like(hinted)
    for _ in range(_FURTHER_CLICKS):
        if _stability(whole) < _CRISP:
            hinted |= whole.logits > _FRINGE
        beyond = hinted & ~asked & (whole.logits <= 0)
        if beyond.sum() <= _WORTH_ASKING * _area(whole):
            break
        answers = propose([_deepest(beyond)])
        asked |= answers[0].logits > 0
        whole = max([whole, *(each for each in answers if _completes(each, whole))], key=_area)
        if _stability(whole) > _CRISP and any(whole is each for each in answers):
            break
    return whole.logits, *(each.logits for each in ranked if each is not whole)


def _is_object(proposal: "Proposal", best: "Proposal") -> bool:
    """Whether an answer to the user's click is neither a blur, a backdrop nor a loose group."""
    if _stability(proposal) <= _BLURRED:
        return False
    is_doubtful = proposal.quality < _DOUBTFUL
    if best.quality > _CLEAR and proposal is not best:  # a clear object yields only to its whole
        return not is_doubtful and _is_one_piece(proposal)
    return not (is_doubtful and _is_backdrop(proposal))


def _completes(answer: "Proposal", found: "Proposal") -> bool:
    """Whether an answer to a further click is one object, and holds what was `found` so far."""
    least = _BLURRED if answer.quality > _SURE else min(_CRISP, _stability(found))
    shared = np.count_nonzero((answer.logits > 0) & (found.logits > 0))
    if shared <= _SHARED * _area(found) or _stability(answer) <= least:
        return False
    return _is_one_piece(answer) and not _is_backdrop(answer)


def _area(proposal: "Proposal") -> int:
    return int((proposal.logits > 0).sum())


def _stability(proposal: "Proposal") -> float:
    return int((proposal.logits > 1).sum()) / max(int((proposal.logits > -1).sum()), 1)


def _is_backdrop(proposal: "Proposal") -> bool:
    mask = proposal.logits > 0
    return bool(np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]]).mean() > _BACKDROP)


def _is_one_piece(proposal: "Proposal") -> bool:
    areas = cv2.connectedComponentsWithStats((proposal.logits > 0).view(np.uint8))[2][1:, -1]
    return bool(areas.max() > _PIECE * areas.sum())


def _deepest(mask: Mask) -> "Point":
    depth = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    row, column = divmod(int(depth.argmax()), mask.shape[1])
    return (column + 0.5) / mask.shape[1], (row + 0.5) / mask.shape[0], 1
