"""Time the networks' engines at 432x240, in milliseconds and in units of one DIS flow.

python benchmarks/networks.py [flowlens-s] [flowlens] [fgt-object] [fgt-border] [fgt-whole]

The weights are the tests' seeded ones, and the footage is a rendered drive of 20 frames.
"""

import argparse
import sys
import time
from collections import deque
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

import outframe
from outframe.engines.learned import FGTEngine, FlowLensEngine
from outframe.engines.learned.fgt.propagation import Propagation
from outframe.engines.learned.fgt.synthesis import synthesise
from outframe.engines.learned.resizing import Resized
from outframe.scenes import Scene, turn

sys.path.append(str(Path(__file__).parents[1] / "tests" / "networks"))
from goldens import checkpoint, fgt_folder

SIZE, FRAMES = (432, 240), 20


def timed(function, *args):
    start = time.perf_counter()
    result = function(*args)
    return result, 1000 * (time.perf_counter() - start)


def unit_milliseconds(frames):
    estimator = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    greys = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    times = [timed(estimator.calc, *pair, None)[1] for pair in pairwise(greys)]
    cv2.setNumThreads(threads)
    return np.median(times)


def border():
    hole = np.ones(SIZE[::-1], bool)
    hole[34:-34, 68:-68] = False
    return hole


def walker(time):
    """An ellipse of 120 by 160 pixels that crosses the picture."""
    canvas = np.zeros(SIZE[::-1], np.uint8)
    return cv2.ellipse(canvas, (160 + 6 * time, 130), (60, 80), 0, 0, 360, 1, -1) > 0


def flowlens(name, frames, options):
    engine = FlowLensEngine(checkpoint(name), **options)

    def run(clip, lookahead):
        return list(outframe.expand(clip, mask=border(), lookahead=lookahead, engine=engine))

    run(frames[:5], 4)
    yield f"{name}, online", engine.placed, timed(run, frames, 4)[1] / FRAMES
    run(frames[:1], 0)
    yield f"{name}, live", engine.placed, timed(run, frames[:6], 0)[1] / 6


def fgt_stages(name, frames, options):
    """Each stage alone. The transformer gets the whole hole, as if nothing had been propagated."""
    engine = FGTEngine(fgt_folder(), **options)
    shape = name.removeprefix("fgt-")
    holes = [border() if shape == "border" else walker(time) for time in range(FRAMES)]
    shots = [Resized.of(frame, hole, SIZE) for frame, hole in zip(frames, holes, strict=True)]
    pictures = [shot.picture for shot in shots]
    pan = np.full((*SIZE[::-1], 2), (-1.5, 0.25), np.float32)
    pairs = [(pan, -pan)] * (FRAMES - 1)
    engine.complete_flows(shots[:2], pairs[:1])
    yield f"LAFC, {shape}", engine.lafc, timed(engine.complete_flows, shots, pairs)[1] / FRAMES
    filled = synthesise(engine.fgt, pictures, holes, [pan] * FRAMES, range(FRAMES))
    yield f"FGT, {shape}", engine.fgt, timed(deque, filled)[1] / FRAMES
    carried = list(Propagation(5)(pictures, holes, *zip(*pairs, strict=True)))
    engine.blend(shots[0], carried[0])
    yield f"Poisson, {shape}", None, timed(deque, map(engine.blend, shots, carried))[1] / FRAMES


def fgt_whole(_, frames, options):
    """With RAFT small, on six frames."""
    engine = FGTEngine(fgt_folder(), **options)
    views = outframe.inpaint(frames[:6], map(walker, range(6)), grow=0, engine=engine)
    yield "fgt, whole", engine.fgt, timed(deque, views)[1] / 6


JOBS = {
    "flowlens-s": flowlens,
    "flowlens": flowlens,
    "fgt-object": fgt_stages,
    "fgt-border": fgt_stages,
    "fgt-whole": fgt_whole,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--device")
    parser.add_argument("--precision", nargs="*", default=["auto", "float32"])
    arguments = parser.parse_args()
    scene = Scene(outframe.Camera.from_fov(*SIZE, 75), turn(at=3))
    frames = [shot.image for shot in scene.clip(FRAMES, rate=20, noise=2)]
    unit = unit_milliseconds(frames)
    print(f"One unit is {unit:.1f} ms.\n")
    print("| Job | Precision | Ran in | ms a frame | Cost |\n| --- | --- | --- | --- | --- |")
    for job in arguments.jobs:
        for precision in arguments.precision:
            options = {"device": arguments.device, "precision": precision}
            for name, placed, ms in JOBS[job](job, frames, options):
                ran = str(placed.dtype).removeprefix("torch.") if placed else "float32"
                print(f"| {name} | {precision} | {ran} | {ms:.0f} | {ms / unit:.1f} |", flush=True)


if __name__ == "__main__":
    main()
