"""Time whole runs that have almost nothing to do: python benchmarks/startup.py

Each is a new process on a rendered clip of two frames. The figures are a first run, with no
compiled kernels, and the median of three more.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2

from outframe import Camera
from outframe.media.new_video import write_video
from outframe.scenes import Scene, straight

FIRST_VIEW = """
import outframe, outframe.media
frame = next(outframe.media.open_clip("in/a.mp4").frames())
outframe.Expander(by=0.2).step(frame.rgb())
"""
COMMANDS = {
    "--help": "--help",
    "expand": "expand in/a.mp4 -o out.mp4 --fov 90 --overwrite",
    "expand, all ahead": "expand in/a.mp4 -o out.mp4 --aspect 2.39 --lookahead all --overwrite",
    "inpaint": "inpaint in/a.mp4 -o out.mp4 --box 20,20,80,40 --overwrite",
    "batch": "batch in inpaint -o out --box 20,20,80,40 --overwrite",
}


def seconds(arguments, folder):
    times, command = [], [sys.executable, *arguments]
    with tempfile.TemporaryDirectory() as cache:
        settings = os.environ | {"NUMBA_CACHE_DIR": cache}
        for _ in range(4):
            started = time.perf_counter()
            subprocess.run(command, cwd=folder, env=settings, check=True, capture_output=True)
            times.append(time.perf_counter() - started)
    return times[0], statistics.median(times[1:])


shots = list(Scene(Camera.from_fov(864, 480, 90), straight()).clip(2))
runs = {name: ["-m", "outframe", *line.split()] for name, line in COMMANDS.items()}
for size in (432, 240), (3840, 2160):
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "in").mkdir()
        write_video(
            Path(folder) / "in/a.mp4", (cv2.resize(shot.image, size) for shot in shots), rate=30
        )
        for name, arguments in (runs | {"Python, first view": ["-c", FIRST_VIEW]}).items():
            first, later = seconds(arguments, folder)
            print(f"| {name} | {size[0]}x{size[1]} | {first:.1f} | {later:.2f} |", flush=True)
