"""Compare the time that scoring a clip takes with the time that the default engine takes on it.

    python benchmarks/evaluation_cost.py VIDEO [--size 432x240] [--frames 40]

Decoding is left out of both. Scoring is PSNR and SSIM, whole and in the hole, and warp error.
"""

import argparse
import time
from itertools import islice
from pathlib import Path

from outframe import Expander
from outframe.cameras import outer_mask
from outframe.datasets import Footage
from outframe.evaluation.scoring import Attempt, Case, Fidelity, Moment, score
from outframe.expansion import default_camera


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--size", default="432x240")
    parser.add_argument("--frames", type=int, default=40)
    options = parser.parse_args()
    size = tuple(map(int, options.size.split("x")))
    frames = list(islice(Footage("", options.video).frames(size), options.frames))
    hole = outer_mask(default_camera(*size), 0.1)

    for _ in range(2):  # the first round loads compiled code
        started = time.perf_counter()
        filled = [view.image for view in Expander(mask=hole).views(frames)]
        between = time.perf_counter()
        moments = (
            Moment(index, truth, hole, {"recall": Attempt(filled[index])})
            for index, truth in enumerate(frames)
        )
        score([Case("", "", len(frames), size, moments)], [Fidelity()], None)
        seconds = between - started, time.perf_counter() - between
    engine, scoring = (1000 * each / len(frames) for each in seconds)
    print(f"{options.size}: engine {engine:.1f} ms a frame, scoring {scoring:.1f} ms a frame")


if __name__ == "__main__":
    main()
