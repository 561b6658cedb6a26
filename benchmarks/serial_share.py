"""How much of a job no number of cores can share: its critical path, and its time under the GIL.

python benchmarks/serial_share.py [person|logo|step ...] [--video VIDEO] [--keep FOLDER]

The first two are cases of inpaint.py, and `step` is live.py's at 1080p. Each is timed as a user
would run it, while py-spy samples who holds the GIL; and with every task run at once on the one
thread, under a clock that goes back to when the task was handed out, as if a core were free for it.
The codecs' own threads count as processor time, and are taken to be off the critical path.
"""

import argparse
import concurrent.futures
import os
import re
import runpy
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

import cv2

CORES = 16  # that the work is split for
SAMPLES = 200  # a second
SPY = "py-spy", "record", "--gil", "--nonblocking", f"--rate={SAMPLES}", "--format=raw"


class Clock:
    """The length of the longest chain of tasks that leads to the present instruction."""

    skipped = 0.0

    @classmethod
    def now(cls):
        return time.thread_time() - cls.skipped

    @classmethod
    def set(cls, seconds):
        cls.skipped = time.thread_time() - seconds


class TimedFuture(concurrent.futures.Future):
    def result(self, timeout=None):
        Clock.set(max(Clock.now(), self.end))
        return super().result()


class TimedExecutor(concurrent.futures.Executor):
    def __init__(self, workers, **_):
        self._is_queue, self._free = workers == 1, 0.0

    def submit(self, function, /, *args, **kwargs):
        future, handed_out = TimedFuture(), Clock.now()
        Clock.set(max(handed_out, self._free))
        future.set_result(function(*args, **kwargs))
        future.end = Clock.now()
        self._free = future.end * self._is_queue
        Clock.set(handed_out)
        return future


def critical_path(arguments):
    """Run a script or, after "-m", a module; and print its critical path in seconds."""
    concurrent.futures.ThreadPoolExecutor = TimedExecutor
    cv2.setNumThreads(1)
    cv2.getNumThreads = os.cpu_count = lambda: CORES
    import_module("outframe.common.parallel")._BANDS_EACH = 1  # or one task would take all to spare
    is_module = arguments[0] == "-m"
    sys.argv = arguments[is_module:]
    try:
        (runpy.run_module if is_module else runpy.run_path)(sys.argv[0], run_name="__main__")
    finally:
        print(Clock.now())


def steps(frames):
    import numpy as np

    from outframe import Camera, Expander

    images = np.load(frames, mmap_mode="r")
    expander = Expander(Camera.from_fov(1920, 1080, 75), by=0.2)
    for number in range(20 * len(images)):  # there and back, until starting hardly counts
        lap, index = divmod(number, len(images))
        expander.step(images[~index if lap % 2 else index])


def arguments_of(case, video, folder):
    import inpaint
    import numpy as np

    if case == "step":
        np.save(folder / "frames", [cv2.resize(it, (1920, 1080)) for it in inpaint.footage(video)])
        return [__file__, "--steps", folder / "frames.npy"]
    inputs = inpaint.prepare(inpaint.CASES[case], video, folder)
    return ["-m", "outframe", "inpaint", *inputs, "-o", folder / "out.mp4", "--overwrite", "-q"]


def printed(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["person", "logo", "step"])
    parser.add_argument("--video", type=Path)
    parser.add_argument("--keep", type=Path, help="keep the inputs here, for later runs")
    options = parser.parse_args()

    print("| Case | Processor s | Cores busy | Critical path | Under the GIL |")
    print("| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        for case in options.cases:
            arguments = arguments_of(case, options.video, options.keep or Path(scratch))
            printed(sys.executable, *arguments)  # compiles
            path = float(printed(sys.executable, __file__, "--trace", *arguments))
            started = time.perf_counter()
            job = subprocess.Popen([sys.executable, *arguments])
            where = f"--output={scratch}/stacks", f"--pid={job.pid}"
            spy = subprocess.Popen([*SPY, *where], stdout=subprocess.PIPE, text=True)
            usage = os.wait4(job.pid, 0)[2]
            seconds, busy = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
            counts = re.search(r"Samples: (\d+) Errors: (\d+)", spy.communicate()[0]).groups()
            locked = sum(map(int, counts)) / SAMPLES  # a stack that changed as it was read counts
            print(
                f"| {case} | {busy:.1f} | {busy / seconds:.2f} | {path / busy:.1%} "
                f"| {locked / busy:.1%} |",
                flush=True,
            )


if __name__ == "__main__":
    match sys.argv[1:]:  # the processes that `main` starts
        case ["--steps", frames]:
            steps(frames)
        case ["--trace", *arguments]:
            critical_path(arguments)
        case _:
            main()
