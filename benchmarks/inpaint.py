"""Time `outframe inpaint` from file to file, and measure its peak memory.

python benchmarks/inpaint.py [CASE ...] [--video VIDEO] [--keep FOLDER]

Each case plays the first frames of VIDEO, or of a rendered walk, back and forth at its own size,
as H.264. Each run is a new process, whose start is part of the time; compiling is not.
"""

import argparse
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from outframe import Camera
from outframe.media import open_clip, write_video
from outframe.scenes import Scene, carried, straight

DISTINCT_FRAMES = 60
RATE = 30


class Case(NamedTuple):
    size: tuple[int, int]
    frames: int
    logo: str | None  # its box; None for a walking person, given as a mask video


CASES = {
    "person": Case((1920, 1080), 150, None),
    "logo": Case((1920, 1080), 300, "1640,50,220,90"),
    "brief-logo": Case((1920, 1080), 300, "1640,50,220,90@100-129"),
    "4k-logo": Case((3840, 2160), 150, "3400,100,320,130"),
    "short": Case((640, 360), 300, "540,20,80,30"),
    "long": Case((640, 360), 3000, "540,20,80,30"),
    "8k-logo": Case((7680, 4320), 24, "6800,200,640,260"),
}
WARM_UP = Case((1920, 1080), 4, None)


@cache
def footage(video):
    if video:
        return [frame.rgb() for frame in islice(open_clip(video).frames(), DISTINCT_FRAMES)]
    scene = Scene(Camera.from_fov(960, 540, 70), carried(straight(1.4), shake=1))
    return [shot.image for shot in scene.clip(DISTINCT_FRAMES, rate=RATE, noise=2)]


def person(size, index):
    """A figure 60% as tall as the frame, which crosses a tenth of its width each second."""
    width, height = size
    x = round(width * (0.2 + 0.1 * index / RATE))
    mask = np.zeros((height, width, 3), np.uint8)
    cv2.ellipse(
        mask, (x, height * 6 // 10), (height // 9, height * 3 // 10), 0, 0, 360, (255,) * 3, -1
    )
    return mask


def prepare(case, video, folder):
    """The command's arguments for a case, after writing the inputs that `folder` lacks."""
    clip = folder / "{}x{}-{}.mp4".format(*case.size, case.frames)
    if not clip.exists():
        images = footage(video)
        played = islice(cycle(images + images[-2:0:-1]), case.frames)
        write_video(clip, (cv2.resize(image, case.size) for image in played), rate=RATE)
    if case.logo:
        return [clip, "--box", case.logo]
    masks = clip.with_suffix(".masks.mp4")
    if not masks.exists():
        write_video(masks, (person(case.size, index) for index in range(case.frames)), rate=RATE)
    return [clip, "--mask", masks]


def measure(arguments, output):
    """Seconds, seconds of processor time, and peak megabytes."""
    command = [sys.executable, "-m", "outframe", "inpaint", *arguments, "-o", output, "-q"]
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    if status:
        sys.exit("outframe failed")
    seconds = time.perf_counter() - started
    output.unlink()
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--video", type=Path)
    parser.add_argument("--keep", type=Path, help="keep the inputs here, for later runs")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")

    print("| Case | Size | Frames | Frames/s | Processor ms a frame | Peak MB |")
    print("| --- | --- | --- | --- | --- | --- |")
    # A child's peak memory starts at its parent's, so the inputs are made in another process.
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as pool:

        def run(case):
            inputs = pool.submit(prepare, case, options.video, options.keep or Path(scratch))
            return measure(inputs.result(), Path(scratch, "out.mp4"))

        run(WARM_UP)
        for name in options.cases or CASES:
            (width, height), frames, _ = case = CASES[name]
            seconds, busy, peak = run(case)
            print(
                f"| {name} | {width}x{height} | {frames} | {frames / seconds:.1f} "
                f"| {1000 * busy / frames:.0f} | {peak:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
