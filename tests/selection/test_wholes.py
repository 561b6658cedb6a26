"""From a part to its whole: with a scripted model, and with SAM 2.1 on real footage."""

from types import SimpleNamespace

import numpy as np
from selection.stage import HEIGHT, WIDTH, iou, rectangle

from outframe.media import open_clip
from outframe.selection import Click, TrackedBox
from outframe.selection.wholes import whole_first

SHIRT, SHORTS = rectangle(100, 40, 140, 100), rectangle(100, 100, 140, 120)
PERSON = SHIRT | SHORTS
BALL, GROUND = rectangle(140, 60, 150, 70), rectangle(0, 130, WIDTH, HEIGHT)
LINE = rectangle(50, 150, 200, 153)


def answer(mask, quality, fringe=False):
    return SimpleNamespace(logits=np.where(mask, 8, np.where(fringe, -0.5, -8)), quality=quality)


def chosen(first, *scripts):
    """Each script is a region, and the answers to a click in it."""

    def propose(points):
        [(x, y, _)] = points
        return next(said for where, said in scripts if where[int(y * HEIGHT), int(x * WIDTH)])

    return whole_first(first, propose)[0] > 0


def test_a_poorly_rated_whole_is_taken_if_a_click_elsewhere_in_it_agrees():
    on_shirt = SHIRT, [answer(SHIRT, 0.9), answer(PERSON, 0.2)]
    assert (chosen([answer(SHORTS, 0.95), answer(PERSON, 0.05)], on_shirt) == PERSON).all()


def test_a_blurred_half_is_completed_from_its_fringe():
    on_shorts = SHORTS, [answer(SHORTS, 0.9), answer(PERSON, 0.3)]
    assert (chosen([answer(SHIRT, 0.7, fringe=SHORTS)], on_shorts) == PERSON).all()


def test_a_ball_does_not_become_its_holder_nor_a_line_the_ground():
    on_person = PERSON, [answer(PERSON, 0.9)]
    assert (chosen([answer(BALL, 0.95), answer(BALL | PERSON, 0.05)], on_person) == BALL).all()
    on_ground = GROUND, [answer(GROUND, 0.97)]
    assert (chosen([answer(LINE, 0.6), answer(GROUND, 0.03)], on_ground) == LINE).all()


def test_a_click_on_shorts_or_a_shoe_takes_the_person(selector, shared, monkeypatch):
    monkeypatch.setattr(selector.sam, "full_side", 1024)
    picture = next(open_clip(shared / "footage/hd/layup.mp4").frames()).rgb()
    person = selector.select(picture, [TrackedBox(1098, 340, 372, 722)])
    assert 80_000 < person.sum() < 140_000
    for click in (Click(1200, 701), Click(1425, 1020)):
        assert iou(selector.select(picture, [click]), person) > 0.9
