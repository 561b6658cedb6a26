"""Time reading and writing alone: paint over a corner of every frame of a video.

Usage: python benchmarks/media.py VIDEO [--suffix .mkv] [--lossless]
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

from outframe.media import Box, Patch, ahead, open_clip, open_writer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--suffix", default=".mp4", help="of the output; empty for a folder")
    parser.add_argument("--lossless", action="store_true")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        clip = open_clip(options.video)
        width, height = clip.size
        corner = Box(0, 0, width // 6, height // 6)
        output = Path(folder, f"out{options.suffix}")
        with open_writer(output, clip, lossless=options.lossless) as write:
            for frame in ahead(clip.frames()):
                write(frame, [Patch(frame.rgb(corner) // 2)])
        seconds = time.perf_counter() - started
    usage = resource.getrusage(resource.RUSAGE_SELF)
    busy = (usage.ru_utime + usage.ru_stime) / clip.frame_count
    print(
        f"{clip.frame_count} frames of {width}x{height}: {clip.frame_count / seconds:.1f} fps, "
        f"{1000 * busy:.0f} ms of processor time a frame, peak {usage.ru_maxrss / 1024:.0f} MiB"
    )


if __name__ == "__main__":
    main()
