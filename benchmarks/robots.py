"""What a robot needs to know: endurance, the cost of bags and streams, and the worth of poses.

python benchmarks/robots.py soak|paths|cameras|rig|poses [WIDTHxHEIGHT]

All footage is rendered. `soak` reads memory from Linux's /proc.
"""

import mmap
import os
import socket
import sys
import tempfile
import threading
import time
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

from outframe import Camera, Expander, Origin, Rig
from outframe.cameras import depth_per_range
from outframe.jobs import expand_file, expand_live
from outframe.media import open_clip
from outframe.media.live import open_sink
from outframe.scenes import Car, Scene, carried, mounted, spin, straight, turn

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "robots"))  # for its recorder of bags

PERIOD = 750  # frames in which the town repeats, at 9.6 m/s and 30 frames a second
SOAK_FRAMES, LAPS_A_ROW = 30_000, 4
REPEATS = 3


def table(*headings):
    row(*headings)
    row(*["---"] * len(headings))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def sensor_part(expander, image):
    left, top, right, bottom = expander.margins
    return image[top : image.shape[0] - bottom, left : image.shape[1] - right]


def squared_error(view, truth, hole):
    return np.mean(np.square(view.image[hole].astype(np.float32) - truth[hole]))


def decibels(errors):
    return 10 * np.log10(255**2 / np.mean(errors))


def soak(size=(192, 108)):
    """Drive the same street 40 times on one thread, with times from a robot's clock."""
    cv2.setNumThreads(1)
    expander = Expander(Camera.from_fov(*size, 75))
    hole = expander.hole
    truths = [shot.image for shot in Scene(expander.camera, straight(9.6)).clip(PERIOD, noise=2)]
    for truth in truths[:5]:  # compiling
        expander.step(sensor_part(expander, truth))
    expander.reset()
    table("Frames", "Processor ms a step", "Resident MB", "PSNR in the margins", "Recalled")
    for first in range(0, SOAK_FRAMES, LAPS_A_ROW * PERIOD):
        results = []
        for index in range(first, first + LAPS_A_ROW * PERIOD):
            truth, start = truths[index % PERIOD], time.process_time()
            view = expander.step(sensor_part(expander, truth), 1.7e9 + index / 30)
            spent, recalled = time.process_time() - start, view.origin[hole] == Origin.RECALLED
            results.append((spent, squared_error(view, truth, hole), recalled.mean()))
        spent, errors, recalled = np.transpose(results)
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
        row(
            f"{first + 1}-{index + 1}",
            f"{1000 * spent.mean():.2f}",
            f"{resident / 1e6:.1f}",
            f"{decibels(errors):.2f}",
            f"{recalled.mean():.1%}",
        )


def footage(size, count):
    """A drive with a turn, rendered small and enlarged, as rendering is slow."""
    scene = Scene(Camera.from_fov(*size, 75).resized(size[0] // 2, size[1] // 2), turn(at=3))
    return [cv2.resize(shot.image, size) for shot in scene.clip(count, rate=20, noise=2)]


def compare(cases, frames):
    """Time each case, which calls `tick` after each frame, in turns; the first is the baseline."""
    results = {name: [] for name in cases}
    for _ in range(REPEATS):
        for name, case in cases.items():
            ticks = []
            case(lambda *_, ticks=ticks: ticks.append((time.perf_counter(), time.process_time())))
            # Starting up is left out; queues hide no work, as the last tick follows the closing.
            ticks.append((time.perf_counter(), time.process_time()))
            timed = frames - 10
            results[name].append(1000 * np.subtract(ticks[-1], ticks[-2 - timed]) / timed)
    table("Path", "ms a frame", "Against the first", "Processor ms a frame")
    medians = {name: np.median(runs, axis=0) for name, runs in results.items()}
    baseline = next(iter(medians.values()))[0]
    for name, (wall, processor) in medians.items():
        row(name, f"{wall:.1f}", f"{wall / baseline - 1:+.0%}", f"{processor:.1f}")


def paths(size=(1242, 376), count=70):
    """Whole runs, from bag to bag and from stream to stream, beside bare steps."""
    from recordings import recording

    camera, frames = Camera.from_fov(*size, 75), footage(size, count)

    def bare(images):
        def run(tick):
            expander = Expander(camera)
            for index, image in enumerate(images):
                tick(expander.step(image, index / 20))

        return run

    def bag(source, output):
        return lambda tick: expand_file(source, output, overwrite=True, progress=tick)

    def stream(tick):
        with socket.create_server(("127.0.0.1", 0)) as server:

            def send():
                with server.accept()[0] as connection:
                    connection.sendall(video.read_bytes())

            threading.Thread(target=send, daemon=True).start()
            with socket.socket(type=socket.SOCK_DGRAM) as receiver:
                receiver.bind(("127.0.0.1", 0))
                source = f"tcp://127.0.0.1:{server.getsockname()[1]}"
                sink = f"udp://127.0.0.1:{receiver.getsockname()[1]}?localaddr=127.0.0.1"
                expand_live(source, sink, fov=75, drop=False, progress=tick)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for source, suffix in (("raw.bag", None), ("raw", None), ("jpeg", ".jpg")):
            with recording(folder / source) as recorder:
                recorder.info("/camera_info", camera)
                recorder.pictures("/image", frames, suffix=suffix, interval=50_000_000)
        with open_sink(str(video := folder / "in.ts"), size, Fraction(20)) as send:
            for index, image in enumerate(frames):
                send(image, Fraction(index, 20))
        os.sync()
        cases = {
            "`step` alone": bare([frame.rgb() for frame in open_clip(video).frames()]),
            "Raw images, ROS 1 bag to bag": bag(folder / "raw.bag", folder / "out.bag"),
            "Raw images, MCAP to MCAP": bag(folder / "raw", folder / "out.mcap"),
            "JPEG, MCAP to MCAP": bag(folder / "jpeg", folder / "out.mcap"),
            "H.264, TCP to UDP": stream,
        }
        compare(cases, count)


def cameras(size=(432, 240), count=60):
    """Four cameras, stepped in turn and as a `Rig`."""
    camera, frames = Camera.from_fov(*size, 75), footage(size, count)

    def in_turn(tick):
        expanders = [Expander(camera) for _ in "abcd"]
        for frame in frames:
            tick([expander.step(frame) for expander in expanders])

    def together(tick):
        rig = Rig({name: Expander(camera) for name in "abcd"})
        for frame in frames:
            tick(rig.step(dict.fromkeys("abcd", frame)))

    compare({"Four cameras in turn": in_turn, "Four cameras in a `Rig`": together}, count)


def rig(size=(320, 180), count=24):
    """PSNR in the margins of four cameras while a car overtakes, by what the rig is given."""
    route, rate = straight(), 15
    mounts = {
        "front": (0, 0, 1),
        "left": (-80, -0.8, 0.3),
        "right": (80, 0.8, 0.3),
        "rear": (180, 0, -1.5),
    }
    lenses = {name: Camera.from_fov(*size, 80 if name == "front" else 110) for name in mounts}
    expanders = {name: Expander(lens, by=0.4) for name, lens in lenses.items()}
    extrinsics, truths = {}, {}
    for name, (yaw, x, z) in mounts.items():
        extrinsics[name] = at = mounted(lambda _: np.eye(4), yaw=yaw)(0)
        at[:3, 3] = x, 0, z
        cars = [Car.overtaking(route, at=0.5)]
        scene = Scene(expanders[name].camera, lambda t, at=at: route(t) @ at, cars=cars)
        truths[name] = list(scene.clip(count, rate=rate, noise=1))
    table("Given", *mounts, "Processor ms a step")
    for given in "No extrinsics", "Extrinsics", "And poses", "And depth images":
        four, errors, spent = (
            Rig(expanders, None if given == "No extrinsics" else extrinsics),
            [],
            [],
        )
        four.reset()
        for n in range(count):
            frames, depths = {}, {}
            for name, expander in expanders.items():
                frames[name] = sensor_part(expander, truths[name][n].image)
                if given == "And depth images":
                    ranges = sensor_part(expander, truths[name][n].depth)
                    depths[name] = ranges * depth_per_range(lenses[name])
            pose, start = route(n / rate) if given == "And poses" else None, time.process_time()
            views = four.step(frames, n / rate, body_pose=pose, depths=depths)
            spent.append(time.process_time() - start)
            errors.append(
                [squared_error(views[it], truths[it][n].image, expanders[it].hole) for it in mounts]
            )
        scores = (f"{decibels(each):.1f}" for each in np.transpose(errors[5:]))
        row(given, *scores, f"{1000 * np.median(spent):.0f}")


def poses(size=(320, 180), count=40):
    """PSNR in the margins with no poses, true ones, and ones as flawed as real odometry."""
    cv2.setNumThreads(1)
    cases = {  # the route, frames a second, and the exposure and noise
        "Straight, 30 frames/s": (straight(), 30, 1, 2),
        "A turn, 10 frames/s": (turn(at=1.5), 10, 1, 2),
        "Straight, 3 frames/s": (straight(), 3, 1, 2),
        "A turn, 3 frames/s": (turn(at=5), 3, 1, 2),
        "Jerky turns on foot, 10 frames/s": (carried(straight(1.4), shake=3), 10, 1, 2),
        "Spinning 120 degrees/s, 5 frames/s": (spin(120), 5, 1, 2),
        "Facing sideways, 5 frames/s": (mounted(straight(), yaw=90), 5, 1, 2),
        "A turn at night, 10 frames/s": (turn(at=1.5), 10, 0.5, 6),
    }
    rng = np.random.default_rng(0)

    def turned(pose, degrees):
        error = np.eye(4)
        error[:3, :3] = cv2.Rodrigues(np.radians(degrees))[0]
        return pose @ error

    flaws = {
        "No poses": lambda shot, route: None,
        "True poses": lambda shot, route: shot.pose,
        "0.2° of jitter": lambda shot, route: turned(shot.pose, rng.normal(0, 0.2, 3)),
        "30 ms late": lambda shot, route: route(shot.timestamp - 0.03),
        "Mounting 2° off": lambda shot, route: turned(shot.pose, [1.4, 1.4, 0]),
    }
    table("Drive", *flaws)
    expander = Expander(Camera.from_fov(*size, 75))
    for name, (route, rate, exposure, noise) in cases.items():
        scene = Scene(expander.camera, route, night=exposure < 1)
        times = np.arange(count) / rate
        truths = [scene.shot(moment, exposure=exposure) for moment in times]
        noisy = [shot.image + rng.normal(0, noise, shot.image.shape) for shot in truths]
        frames = [sensor_part(expander, each.round().clip(0, 255).astype("u1")) for each in noisy]
        scores = []
        for flaw in flaws.values():
            expander.reset()
            errors = []
            for frame, shot in zip(frames, truths, strict=True):
                view = expander.step(frame, shot.timestamp, flaw(shot, route))
                errors.append(squared_error(view, shot.image, expander.hole))
            scores.append(f"{decibels(errors[5:]):.1f}")
        row(name, *scores)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (soak, paths, cameras, rig, poses)}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]](*(tuple(map(int, size.split("x"))) for size in sys.argv[2:3]))
