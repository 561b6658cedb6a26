"""The default engine's quality on real footage, as dB over a smooth fill of the same hole.

None of these stretches is scored in docs/figures.md. Each floor is 0.5 dB under what was measured.
"""

from itertools import islice

import cv2
import numpy as np
import pytest
from pictures import psnr

import outframe
from outframe.evaluation.baselines import smooth
from outframe.media import open_clip

SIZE = 320, 180
BORDER, LOGO, SIDES = np.ones((3, 180, 320), bool)
BORDER[16:-16, 28:-28] = SIDES[:, 40:-40] = LOGO[:] = False
LOGO[24:64, 220:290] = True
JOBS = {
    "live": lambda frames, hole: outframe.expand(frames, mask=hole),
    "removal": lambda frames, hole: outframe.inpaint(frames, hole, grow=0),
    "reframing": lambda frames, hole: outframe.expand(frames, mask=hole, lookahead="all"),
}


@pytest.mark.parametrize(
    ("job", "clip", "start", "hole", "floor"),
    [
        ("live", "driving/kitti_fmvg.mp4", 100, BORDER, 6.7),
        ("removal", "train/stroller.mp4", 0, LOGO, 6.3),
        ("reframing", "train/lucia.mp4", 0, SIDES, 5.7),
    ],
    ids=JOBS,
)
def test_the_fill_beats_a_smooth_one(shared, job, clip, start, hole, floor):
    frames = islice(open_clip(shared / "footage" / clip).frames_from(start), 30)
    truths = [cv2.resize(frame.rgb(), SIZE, interpolation=cv2.INTER_AREA) for frame in frames]
    views = JOBS[job]([truth * ~hole[..., None] for truth in truths], hole)
    gains = [
        psnr(truth, view.image, hole) - psnr(truth, smooth(truth, hole).image, hole)
        for truth, view in zip(truths, views, strict=True)
    ]
    assert np.mean(gains) > floor


def test_a_plain_motorway_keeps_its_lane_marks_under_a_bonnet(shared):
    frames = islice(open_clip(shared / "footage/driving/dashcam_dusk.mp4").frames_from(230), 45)
    truths = [cv2.resize(frame.rgb(), (432, 240), interpolation=cv2.INTER_AREA) for frame in frames]
    bonnet = np.zeros((240, 432), bool)
    bonnet[180:] = True
    views = list(outframe.expand(truths, mask=bonnet))[20:]
    lane = np.s_[:, 185:210, 250:340, 0]  # on the side with no traffic
    truth, drawn = np.array(truths[20:])[lane], np.array([view.image for view in views])[lane]
    marks = truth > 110
    assert drawn[marks].mean() - drawn[~marks].mean() > 20  # of about 60
    assert np.mean([view.origin[bonnet] == outframe.Origin.RECALLED for view in views]) > 0.5
