"""What a second worker gains, and what being able to resume costs. It needs Linux.

python benchmarks/batch.py CASE [--ray] [--video VIDEO] [--keep FOLDER]

`many` and `long` time `outframe batch` with one worker on one core, then with two on two. The start
of the command and of its workers is part of the time; compiling, and starting Ray, are not.
`inpaint` and `expand` run one job as one part and then in parts, and compare processor time.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest.mock import patch

import cv2
import psutil
from inpaint import Case, prepare
from ray_node import ray_node

from outframe.engines import driver
from outframe.jobs import Job

CASES = {
    "many": Case((160, 90), 400, "120,8,30,14"),
    "long": Case((160, 90), 4032, "120,8,30,14"),
    "inpaint": Case((640, 360), 1512, "540,20,80,30"),
    "expand": Case((192, 108), 4800, "0,0,1,1"),
}
MANY = 8


def time_batch(source, box, output, cores, on_ray):
    os.sched_setaffinity(0, cores)
    command = [sys.executable, "-m", "outframe", "batch", source, "inpaint", "-o", output, "-q"]
    command += ["--box", box, "--workers", str(len(cores)), "--overwrite"]
    with ExitStack() as stack:
        if on_ray:
            command += ["--ray", stack.enter_context(ray_node(len(cores)))[0]]
        started, foreign = time.perf_counter(), foreign_seconds()
        subprocess.run(command, check=True)
        seconds, foreign = time.perf_counter() - started, foreign_seconds() - foreign
    # Ray's workers end without their time being counted as ours.
    load = "" if on_ray else f" (other programs used {foreign:.1f} s)"
    print(f"{len(cores)} at once: {seconds:.1f} s{load}", flush=True)
    return seconds


def foreign_seconds():
    """The machine's processor time so far, less that of this process and its descendants."""
    machine, ours = psutil.cpu_times(), psutil.Process()
    used = sum(sum(each.cpu_times()[:4]) for each in (ours, *ours.children(recursive=True)))
    return machine.user + machine.nice + machine.system - used


def compare_workers(name, clip, box, scratch, on_ray):
    (scratch / "clips").mkdir()
    for index in range(MANY if name == "many" else 1):
        shutil.copy(clip, scratch / "clips" / f"{index}.mp4")
    cores = sorted(os.sched_getaffinity(0))
    one, two = (
        time_batch(scratch / "clips", box, scratch / "out", cores[:n], on_ray) for n in (1, 2)
    )
    print(f"{name}: two workers are {one / two:.2f} times as fast as one")


def time_job(job, scratch):
    """Processor seconds, and the most bytes that were kept for resuming."""
    sizes = [0]

    def weigh(done, total):
        if done % 12 == 0:
            with suppress(FileNotFoundError):
                files = filter(Path.is_file, scratch.glob(".*.resume/**/*"))
                sizes.append(sum(file.stat().st_size for file in files))

    started = time.process_time()
    job.run(weigh)
    return time.process_time() - started, max(sizes)


def compare_cutting(name, clip, box, scratch):
    cv2.setNumThreads(1)
    options = {"boxes": [box]} if name == "inpaint" else {"lookahead": "all"}
    job = Job(name, clip, scratch / "out.mp4", options | {"overwrite": True})
    with patch.multiple(driver, _REMOVAL_PART=10**9, _WIDENING_PART=10**9):
        whole, _ = time_job(job, scratch)
    uncut = job.output.stat().st_size
    parts, kept = time_job(job, scratch)
    size = job.output.stat().st_size
    print(
        f"{name}: one part {whole:.1f} s, in parts {parts:.1f} s ({parts / whole - 1:+.1%}); "
        f"output {size / 1e6:.1f} MB ({size / uncut - 1:+.1%}), state at most {kept / 1e6:.1f} MB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=CASES)
    parser.add_argument("--ray", action="store_true", help="use a Ray cluster on loopback")
    parser.add_argument("--video", type=Path)
    parser.add_argument("--keep", type=Path, help="keep the inputs here, for later runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch, case = Path(folder), CASES[options.case]
        clip, short = (
            prepare(each, options.video, options.keep or scratch)[0]
            for each in (case, case._replace(frames=8))
        )
        if options.case == "expand":  # compiles what the case needs
            Job("expand", short, scratch / "short.mp4", {"lookahead": "all"}).run()
        else:
            Job("inpaint", short, scratch / "short.mp4", {"boxes": [case.logo]}).run()
        if options.case in ("many", "long"):
            compare_workers(options.case, clip, case.logo, scratch, options.ray)
        else:
            compare_cutting(options.case, clip, case.logo, scratch)


if __name__ == "__main__":
    main()
