import os
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import pytest
from cli.commands import outframe

from outframe import Camera
from outframe.media import open_clip, open_writer, write_video
from outframe.scenes import Scene, carried, straight


@pytest.mark.parametrize(
    ("given", "policy"), [({}, "PASSIVE"), ({"OMP_WAIT_POLICY": "ACTIVE"}, "ACTIVE")]
)
def test_idle_threads_sleep_unless_the_user_chose(given, policy):
    with patch.dict(os.environ, given, clear=True):
        outframe("--version")
        assert os.environ["OMP_WAIT_POLICY"] == policy


@pytest.mark.parametrize(
    "job",
    ["inpaint --mask masks.mp4", "expand --by 20%", "expand --aspect 2.39 --lookahead all"],
)
def test_the_file_is_the_same_whatever_the_number_of_threads(job, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scene = Scene(Camera.from_fov(256, 144, 70), carried(straight(1.4), shake=1))
    write_video("in.mp4", (shot.image for shot in scene.clip(20, rate=25, noise=3)), rate=25)
    black = np.zeros((144, 256, 3), np.uint8)
    masks = (cv2.circle(black.copy(), (60 + 4 * n, 80), 25, (255,) * 3, -1) for n in range(20))
    write_video("masks.mp4", masks, rate=25)
    command, *options = job.split()
    usual = cv2.getNumThreads()
    try:
        for threads in 1, 7:
            cv2.setNumThreads(threads)
            assert outframe(command, "in.mp4", *options, "-o", f"{threads}.mp4").status == 0
    finally:
        cv2.setNumThreads(usual)
    assert Path("1.mp4").read_bytes() == Path("7.mp4").read_bytes()


@pytest.mark.parametrize("output", ["frames", "film.gif"])
def test_pictures_keep_their_order_when_written_side_by_side(output, tmp_path):
    rng = np.random.default_rng(0)
    # Flat frames are done sooner than the noisy ones before them. All fit a GIF's palette.
    greys = [rng.integers(n, n + 1 + 200 * (n % 2), (90, 160), np.uint8) for n in range(20)]
    (tmp_path / "in").mkdir()
    for number, grey in enumerate(greys):
        cv2.imwrite(str(tmp_path / f"in/{number}.png"), cv2.merge([grey] * 3))
    clip, usual = open_clip(tmp_path / "in"), cv2.getNumThreads()
    cv2.setNumThreads(7)
    try:
        with open_writer(tmp_path / output, clip) as write:
            for frame in clip.frames():
                write(frame, [])
    finally:
        cv2.setNumThreads(usual)
    written = list(open_clip(tmp_path / output).frames())
    np.testing.assert_array_equal([frame.rgb()[..., 0] for frame in written], greys)
    assert [frame.time * 25 for frame in written] == list(range(20))
