"""How prompts add up, with stand-ins for the model that know the scene."""

import io

import numpy as np
import pytest
from selection.stage import HEIGHT, WIDTH, iou, rectangle

from outframe.selection import Click
from outframe.selection.following import SELECTED, follow_shot
from outframe.selection.marks import Mark
from outframe.selection.shots import Spool

FRAMES = range(12)
HAT, BODY = rectangle(40, 20, 80, 40), rectangle(40, 40, 80, 160)
BAG, STRANGER = rectangle(80, 80, 100, 120), rectangle(200, 20, 240, 160)
ON_HAT, ON_BODY, ON_BAG, ON_STRANGER = (60, 28), (60, 100), (90, 100), (220, 90)
REGIONS = {
    ON_HAT: [BODY | HAT, HAT],
    ON_BODY: [BODY | HAT, BODY],
    ON_BAG: [BODY | HAT | BAG, BAG],
    ON_STRANGER: [STRANGER],
}


class Keeping:
    """A tracker of things that stand still."""

    def __init__(self, index, mask):
        self.index, self.mask = index, mask

    def advance(self, goal):
        while self.index != goal:
            self.index += 1 if goal > self.index else -1
            yield self.index, self.seen()

    def seen(self):
        return self.mask


def selected(clicks, tracker=Keeping, watch=None):
    marks, spool = {}, Spool(io.BytesIO(), (WIDTH, HEIGHT))
    for click in clicks:
        regions = tuple(np.float32(2) * mask - 1 for mask in REGIONS[click.x, click.y])
        mark = Mark(click, (click.x / WIDTH, click.y / HEIGHT), regions)
        marks.setdefault(click.frame, []).append(mark)
    follow_shot(spool, FRAMES, marks, tracker, lambda: None, watch)
    return [spool.mask(SELECTED, index) for index in FRAMES]


@pytest.mark.parametrize("frame", [1, 5, 9])
@pytest.mark.parametrize(
    ("place", "positive", "expected"),
    [
        (ON_STRANGER, True, BODY | HAT | STRANGER),
        (ON_BAG, True, BODY | HAT | BAG),
        (ON_HAT, False, BODY),
        (ON_STRANGER, False, BODY | HAT),
    ],
)
def test_a_second_click_in_any_frame_holds_for_the_whole_shot(frame, place, positive, expected):
    for mask in selected([Click(*ON_BODY, 5), Click(*place, frame, positive)]):
        assert iou(mask, expected) > 0.99


def test_each_frame_is_shown_as_it_is_reached_with_the_objects_before():
    shown = []
    clicks = [Click(*ON_BODY, 9), Click(*ON_STRANGER, 10)]
    masks = selected(clicks, watch=lambda index, mask: shown.append((index, mask)))
    assert [index for index, _ in shown[:5]] == [9, 10, 11, 8, 7]
    assert np.array_equal(shown[4][1], BODY | HAT)
    assert all(np.array_equal(mask, masks[index]) for index, mask in dict(shown).items())


def test_a_numbered_negative_click_spares_other_objects():
    clicks = [Click(*ON_BODY, object=1), Click(*ON_STRANGER, object=2)]
    assert selected([*clicks, Click(*ON_HAT, 3, False, 2)])[6][HAT].all()
    assert not selected([*clicks, Click(*ON_HAT, 3, False, 1)])[6][HAT].any()


def test_a_track_that_jumped_to_a_stranger_is_taken_off_it():
    class Jumping(Keeping):
        def seen(self):
            return STRANGER if self.index >= 4 else self.mask

    assert selected([Click(*ON_BODY)], Jumping)[6][STRANGER].all()
    masks = selected([Click(*ON_BODY), Click(*ON_STRANGER, 8, False)], Jumping)
    assert not any(mask[STRANGER].any() for mask in masks)
    assert all(mask[BODY].all() for mask in masks[:4])
