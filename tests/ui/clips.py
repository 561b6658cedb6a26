"""Small videos, made with the ffmpeg program."""

import subprocess

import numpy as np
from pictures import texture

SIZE = 192, 108
LOGO = np.s_[20:36, 130:160]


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
