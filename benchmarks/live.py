"""Time `Expander.step` at four sizes, beside `cv2.inpaint` on the same hole.

python benchmarks/live.py [VIDEO]

Without a video, a rendered drive with a turn is used.
"""

import sys
import time
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from outframe import Camera, Expander
from outframe.media import open_clip
from outframe.scenes import Scene, turn

SIZES = ((432, 240), (1242, 375), (1920, 1080), (3840, 2160))
FRAMES = 100


def footage(size):
    if len(sys.argv) > 1:
        frames = islice(open_clip(Path(sys.argv[1])).frames(), FRAMES)
        return [cv2.resize(frame.rgb(), size, interpolation=cv2.INTER_AREA) for frame in frames]
    scene = Scene(Camera.from_fov(*size, 75), turn(at=3))
    return [shot.image for shot in scene.clip(FRAMES, rate=20, noise=2)]


def milliseconds(function, *args):
    start = time.perf_counter()
    function(*args)
    return 1000 * (time.perf_counter() - start)


def main():
    print("| Sensor | Canvas | Frames/s | Median ms | 99th percentile ms | `cv2.inpaint` ms |")
    print("| --- | --- | --- | --- | --- | --- |")
    for size in SIZES:
        frames = footage(size)
        expander = Expander(Camera.from_fov(*size, 75), by=0.2)
        for frame in frames[:3]:  # compiling is not part of the steady state
            canvas = expander.step(frame).image
        expander.reset()
        times = [milliseconds(expander.step, frame) for frame in frames]
        hole = expander.hole.astype(np.uint8)
        baseline = min(milliseconds(cv2.inpaint, canvas, hole, 3, cv2.INPAINT_TELEA) for _ in "abc")
        median, tail = np.percentile(times, [50, 99])
        print(
            f"| {size[0]}x{size[1]} | {hole.shape[1]}x{hole.shape[0]} "
            f"| {1000 / np.mean(times):.0f} | {median:.1f} | {tail:.1f} | {baseline:.0f} |"
        )


if __name__ == "__main__":
    main()
