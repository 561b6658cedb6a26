"""Small videos, made with the ffmpeg program."""

import subprocess

import cv2
import numpy as np
from pictures import texture

from outframe.media import open_clip

SIZE = 192, 108
LOGO = np.s_[20:36, 130:160]
BLUE = 20, 20, 240


def scenery(count, size=SIZE):
    """RGB frames of a texture that slides two pixels to the left in each."""
    width, height = size
    wall = texture(height, width + 2 * count)
    return np.stack([wall[:, 2 * index : 2 * index + width] for index in range(count)])


def with_logo(frames):
    frames = frames.copy()
    frames[:, *LOGO] = 255, 255, 0
    return frames


def encode(path, frames, *options, sound=False):
    """At ten frames a second."""
    height, width = frames.shape[1:3]
    source = [
        "-f",
        "rawvideo",
        "-pix_fmt",
        "rgb24",
        "-s",
        f"{width}x{height}",
        "-r",
        "10",
        "-i",
        "-",
    ]
    tone = ["-f", "lavfi", "-i", f"sine=duration={len(frames) / 10}"] * sound
    ffmpeg(*source, *tone, *(options or ("-pix_fmt", "yuv420p")), path, given=frames.tobytes())
    return path


def ffmpeg(*words, given=None):
    command = ["ffmpeg", "-v", "error", "-y", *map(str, words)]
    return subprocess.run(command, input=given, capture_output=True, check=True).stdout


def with_ball(frames):
    """A blue ball that rolls to the right, and where it is in each frame."""
    drawn = frames.copy()
    for index, frame in enumerate(drawn):
        cv2.circle(frame, ball_at(index), 14, BLUE, cv2.FILLED)
    return drawn, (drawn != frames).any(axis=3)


def ball_at(frame):
    return 50 + 6 * frame, 60


def frames_of(path):
    return np.stack([frame.rgb() for frame in open_clip(path).frames()])


def error(one, other):
    return np.abs(one.astype(int) - other).mean()


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()
