"""Small videos that count as long, and reading back what became of them."""

import numpy as np
import pytest
from pictures import texture

from outframe.engines.recall import Recall
from outframe.media import open_clip
from outframe.view import View

BOX, HOLE = "20,12,16,12", np.s_[12:24, 20:36]
SHORT = {
    "outframe.engines.windows._CONTEXT": 4,
    "outframe.engines.driver._REMOVAL_PART": 12,
    "outframe.engines.driver._WIDENING_PART": 12,
    "outframe.engines.driver._WIDENING_LEAD": 4,
    "outframe.engines.driver._WIDENING_TRAIL": 2,
    "outframe.engines.driver._FADE": 3,
}


def pan(count):
    wall = texture(40, 64 + count)
    return np.stack([wall[:, n : n + 64] for n in range(count)])


@pytest.fixture
def short_parts(monkeypatch):
    for name, value in SHORT.items():
        monkeypatch.setattr(name, value)


def mean_fill(_, excerpt):
    """A quick engine whose result shows any change to the frames that it is given."""
    level = sum(int(frame.sum()) for frame in excerpt.frames) % 200
    for index in excerpt.wanted:
        view = View.of_seen(excerpt.frames[index].copy())
        view.image[excerpt.masks[index]] = level
        view.mark_invented(excerpt.masks[index], 0.25)
        yield view


@pytest.fixture
def quick_engine(monkeypatch):
    monkeypatch.setattr(Recall, "fill", mean_fill)


def images(path):
    return np.stack([frame.rgb() for frame in open_clip(path).frames()])


def contents(path):
    """A folder's files, or a video's times and samples."""
    if path.is_dir():
        return {it.relative_to(path): it.read_bytes() for it in path.rglob("*") if it.is_file()}
    frames = open_clip(path).frames()
    return [(frame.time, [plane.tobytes() for plane in frame.planes]) for frame in frames]


class Stop(Exception):
    pass


def stopping_at(frame):
    def progress(done, total):
        if done >= frame:
            raise Stop

    return progress
