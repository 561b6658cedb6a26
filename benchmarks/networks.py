"""Time the networks' engines at 432x240, in milliseconds and in units of one DIS flow.

python benchmarks/networks.py [flowlens-s] [flowlens] [fgt-object] [fgt-border] [fgt-whole] [train]

The weights are the tests' seeded ones, and the footage is a rendered drive of 20 frames. With CUDA,
FlowLens runs for 200, with and without graphs, and all the jobs include training.
"""

import argparse
import sys
import tempfile
import time
from collections import deque
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import torch

import outframe
from outframe.engines.learned import FGTEngine, FlowLensEngine
from outframe.engines.learned.fgt.propagation import Propagation
from outframe.engines.learned.fgt.synthesis import synthesise
from outframe.engines.learned.resizing import Resized
from outframe.media import write_video
from outframe.networks.runtime import best_device
from outframe.scenes import Scene, turn

sys.path.append(str(Path(__file__).parents[1] / "tests" / "networks"))
from goldens import checkpoint, fgt_folder

SIZE, FRAMES = (432, 240), 20
WARM_STEPS, TIMED_STEPS = 20, 40  # a step that is logged waits for the device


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


def on_cuda(options):
    return best_device(options["device"]).type == "cuda"


def flowlens(name, frames, options):
    def run(engine, clip, lookahead):
        deque(outframe.expand(clip, mask=border(), lookahead=lookahead, engine=engine), 0)

    for graphs in (None, False) if on_cuda(options) else (None,):
        engine = FlowLensEngine(checkpoint(name), graphs=graphs, **options)
        for protocol, lookahead, clip in (("online", 4, frames), ("live", 0, frames[:6])):
            clip = 10 * frames if on_cuda(options) else clip
            run(engine, clip if on_cuda(options) else clip[: lookahead + 1], lookahead)
            label = f"{name}, {protocol}" + ", without graphs" * (graphs is False)
            yield label, engine.placed.dtype, timed(run, engine, clip, lookahead)[1] / len(clip)


def fgt_stages(name, frames, options):
    """Each stage alone. The transformer gets the whole hole, as if nothing had been propagated."""
    engine = FGTEngine(fgt_folder(), **options)
    shape = name.removeprefix("fgt-")
    holes = [border() if shape == "border" else walker(time) for time in range(FRAMES)]
    shots = [Resized.of(frame, hole, SIZE) for frame, hole in zip(frames, holes, strict=True)]
    pictures = [shot.picture for shot in shots]
    pan = np.full((*SIZE[::-1], 2), (-1.5, 0.25), np.float32)
    pairs = [(pan, -pan)] * (FRAMES - 1)
    warm = FRAMES if on_cuda(options) else 2
    engine.complete_flows(shots[:warm], pairs[: warm - 1])
    yield (
        f"LAFC, {shape}",
        engine.lafc.dtype,
        timed(engine.complete_flows, shots, pairs)[1] / FRAMES,
    )
    filled = synthesise(engine.fgt, pictures, holes, [pan] * FRAMES, range(FRAMES))
    yield f"FGT, {shape}", engine.fgt.dtype, timed(deque, filled)[1] / FRAMES
    carried = list(Propagation(5)(pictures, holes, *zip(*pairs, strict=True)))
    engine.blend(shots[0], carried[0])
    yield (
        f"Poisson, {shape}",
        torch.float32,
        timed(deque, map(engine.blend, shots, carried))[1] / FRAMES,
    )


def fgt_whole(_, frames, options):
    """With RAFT small, and on a CPU on six frames."""
    engine, count = FGTEngine(fgt_folder(), **options), FRAMES if on_cuda(options) else 6

    def run():
        deque(outframe.inpaint(frames[:count], map(walker, range(count)), grow=0, engine=engine), 0)

    if on_cuda(options):
        run()
    yield "fgt, whole", engine.fgt.dtype, timed(run)[1] / count


def training(_, frames, options, **changes):
    """A step of FlowLens-s's published recipe, which has 16 frames."""
    from outframe.training import train

    precision, times = "float32" if options["precision"] == "float32" else "bfloat16", {}
    settings = {"steps": WARM_STEPS + TIMED_STEPS + 1, "precision": precision, **changes}

    def note(done, _):
        times[int(done)] = time.perf_counter()

    with tempfile.TemporaryDirectory() as folder:
        write_video(video := Path(folder, "drive.mkv"), 5 * frames, rate=20)
        run = Path(folder, "run")
        train("flowlens-s", video, run, settings=settings, device=options["device"], progress=note)
    seconds = times[WARM_STEPS + TIMED_STEPS] - times[WARM_STEPS]
    yield "Training flowlens-s, a step", precision, 1000 * seconds / TIMED_STEPS


JOBS = {
    "flowlens-s": flowlens,
    "flowlens": flowlens,
    "fgt-object": fgt_stages,
    "fgt-border": fgt_stages,
    "fgt-whole": fgt_whole,
    "train": training,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*")
    parser.add_argument("--device")
    parser.add_argument("--precision", nargs="*", default=["auto", "float32"])
    arguments = parser.parse_args()
    scene = Scene(outframe.Camera.from_fov(*SIZE, 75), turn(at=3))
    frames = [shot.image for shot in scene.clip(FRAMES, rate=20, noise=2)]
    unit = unit_milliseconds(frames)
    print(f"One unit is {unit:.1f} ms.\n")
    print("| Job | Precision | Ran in | ms a frame | Cost |\n| --- | --- | --- | --- | --- |")
    usual = [job for job in JOBS if job != "train" or on_cuda(vars(arguments))]
    for job in arguments.jobs or usual:
        for precision in arguments.precision:
            options = {"device": arguments.device, "precision": precision}
            for name, dtype, ms in JOBS[job](job, frames, options):
                ran = str(dtype).removeprefix("torch.")
                print(f"| {name} | {precision} | {ran} | {ms:.1f} | {ms / unit:.1f} |", flush=True)


if __name__ == "__main__":
    main()
