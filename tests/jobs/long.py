"""Small videos that count as long, and reading back what became of them."""

import numpy as np
import pytest
from pictures import texture

from outframe import expansion
from outframe.engines import windows
from outframe.engines.recall import Recall
from outframe.media import open_clip
from outframe.view import View

BOX, HOLE = "20,12,16,12", np.s_[12:24, 20:36]
SHORT = {"_PART": 12, "_PART_FADE": 3, "_CONTEXT": 4}


def pan(count):
    wall = texture(40, 64 + count)
    return np.stack([wall[:, n : n + 64] for n in range(count)])


@pytest.fixture
def short_parts(monkeypatch):
    for name, value in SHORT.items():
        monkeypatch.setattr(windows, name, value)
    for name, value in {"_PART": 12, "_LEAD": 4, "_FADE": 3, "_TRAIL": 2}.items():
        monkeypatch.setattr(expansion, name, value)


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
