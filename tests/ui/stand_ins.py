"""Slow parts of the app, replaced by ones that are quick and that a test can hold up."""

import os
import threading
import time
from pathlib import Path

import numpy as np
from ui.clips import BLUE

from outframe.common.progress import FILLING, SELECTING
from outframe.selection.marks import Mark
from outframe.ui.rendering import render


def held_render(gate, job, progress):
    """Stays halfway, without a word as in a long window, until the file `gate` exists."""
    with gate.with_name("runs").open("a") as runs:
        print(os.getpid(), Path(job.output).parent, file=runs)
    FILLING.report(progress, 1, 2)
    while not gate.exists():
        time.sleep(0.05)
    return render(job, progress)


def blue_in(image):
    return np.abs(image.astype(int) - BLUE).max(axis=2) < 70


class BallFinder:
    """A selector and a tracker for which every click means the blue ball, or its lower half."""

    def __init__(self, monkeypatch, pause_at=None):
        self.pause_at, self.go_on, self.tracked = pause_at, threading.Event(), []
        monkeypatch.setattr("outframe.ui.actions.require_extra", lambda *_: None)
        monkeypatch.setattr("outframe.ui.project.lacking", lambda *_: [])
        monkeypatch.setattr("outframe.ui.following.selector", lambda: self)
        monkeypatch.setattr("outframe.ui.following.follow", self.follow)

    def marks(self, image, prompts):
        logits = np.where(blue_in(image), 5, -5).astype(np.float32)
        height, width = logits.shape
        return [Mark(it, (it.x / width, it.y / height), (logits,)) for it in prompts]

    def follow(self, clip, clicks, folder, *, frames, progress, watch, **_):
        self.tracked.append(clicks)
        for number, frame in zip(frames, clip.frames_from(frames.start), strict=False):
            SELECTING.report(progress, number, len(frames))
            while number == self.pause_at and not self.go_on.wait(0.05):
                SELECTING.report(progress, number, len(frames))
            mask = blue_in(frame.rgb())
            mask[60:] &= all(click.positive for click in clicks)
            watch(number, mask)
