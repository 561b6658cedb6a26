"""How well and how fast one click in each object selects it. See docs/figures.md.

    python benchmarks/selection.py FOLDER [CLIP ...] [--masks DIR]

FOLDER holds NAME.mp4 beside NAME.masks, a folder with one true mask for each frame. Each connected
part of the first mask is an object, unless it is under a twentieth of the largest. It is clicked
at the point deepest inside it.
"""

import argparse
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from outframe.engines.regions import default_growth
from outframe.media import open_clip, open_masks
from outframe.selection import Click, Selector, follow


def clicks_in(mask):
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    for label in 1 + np.flatnonzero(areas >= areas.max() / 20):
        part = np.pad(labels == label, 1).view(np.uint8)
        depth = cv2.distanceTransform(part, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]
        y, x = divmod(int(depth.argmax()), mask.shape[1])
        yield Click(x, y)


def scores(found, true):
    """IoU, and the share of the object that is removed once the mask has grown by default."""
    distance = cv2.distanceTransform((~found).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    removed = distance < default_growth(*found.shape[::-1]) + 0.5
    union = (found | true).sum()
    return (found & true).sum() / union if union else 1, removed[true].mean() if true.any() else 1


def measure(video, selector, folder):
    clip = open_clip(video)
    truth = open_masks(clip, video.with_suffix(".masks"))
    clicks = list(clicks_in(next(iter(truth))))
    wall, cpu = time.perf_counter(), time.process_time()
    follow(clip, clicks, folder, selector=selector, overwrite=True)
    times = np.array([time.perf_counter() - wall, time.process_time() - cpu]) / clip.frame_count
    pairs = zip(open_masks(clip, folder), truth, strict=True)
    return len(clicks), *np.mean([scores(*pair) for pair in pairs], axis=0), *times


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("clips", nargs="*")
    parser.add_argument("--masks", type=Path, help="keep the masks here")
    parser.add_argument("--selector")
    options = parser.parse_args()
    videos = [options.folder / f"{name}.mp4" for name in options.clips]
    selector, rows = Selector(options.selector), []
    line = "| {} | {:.3g} | {:.3f} | {:.3f} | {:.3f} | {:.3f} |".format
    print("| Clip | Clicks | IoU | Covered | Seconds a frame | CPU seconds a frame |")
    with tempfile.TemporaryDirectory() as scratch:
        for video in videos or sorted(options.folder.glob("*.mp4")):
            rows.append(measure(video, selector, Path(options.masks or scratch) / video.stem))
            print(line(video.stem, *rows[-1]), flush=True)
    print(line("Mean", *np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
