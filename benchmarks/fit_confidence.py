"""Fit the weights of the default engine's confidence by maximum likelihood.

python benchmarks/fit_confidence.py [VIDEO ...] [--frames N] [--width PIXELS]

Parts of rendered drives, and of any videos, are hidden and filled again. A pixel is right if its
error is under 10% of white. The weights are printed beside the shipped ones, with the scores of
both on the same pixels. To adopt them, copy them to the algorithm's `parameters.py`. Needs SciPy.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import minimize

from outframe import Camera, Origin
from outframe.cameras import outer_mask
from outframe.common.arrays import white_level
from outframe.engines.base import Canvas, Window
from outframe.engines.recall.geometry import confidence as geometry
from outframe.engines.recall.geometry.parameters import PARAMETERS as GEOMETRY
from outframe.engines.recall.geometry.streams import LiveGeometry
from outframe.engines.recall.propagation import confidence as propagation
from outframe.engines.recall.propagation.offline import filled_frames
from outframe.engines.recall.propagation.parameters import PARAMETERS as PROPAGATION
from outframe.engines.regions import Hole
from outframe.engines.streams import Input, Pixels
from outframe.expansion import default_camera
from outframe.media import open_clip
from outframe.scenes import Car, Scene, carried, spin, straight, turn

TOLERANCE = 25.5  # root mean square over RGB
SAMPLES = 5000  # of a whole frame, since neighbouring pixels say much the same


class Model(NamedTuple):
    shipped: NamedTuple  # the engine's weights
    chance: Callable  # of being right, from such weights and (features, pixels)


def geometry_model(shipped, odds):
    """`py_func` is the kernel's own function uncompiled, which takes arrays too."""
    return Model(shipped, lambda w, cues: 1 / (1 + odds.py_func(w, geometry.ErrorCues(*cues))))


MODELS = {
    "Geometry, recalled": geometry_model(GEOMETRY.confidence.recalled, geometry.recalled_odds),
    "Geometry, invented": geometry_model(GEOMETRY.confidence.invented, geometry.invented_odds),
    "Propagation": Model(
        PROPAGATION.confidence,
        lambda w, features: propagation.confidence(propagation.PropagationFeatures(*features), w),
    ),
}


class Footage(NamedTuple):
    images: list
    times: list  # in seconds
    camera: Camera | None = None


def rendered(width, count):
    camera = Camera.from_fov(width, width * 9 // 16, 90)
    traffic = [Car.oncoming(straight(), at=1), Car.overtaking(straight())]
    routes = straight(), turn(at=0.5), carried(straight(2.5)), spin(20)
    scenes = [Scene(camera, route, seed=10 + n) for n, route in enumerate(routes)]
    for scene in *scenes, Scene(camera, straight(), seed=20, cars=traffic):
        shots = list(scene.clip(count, rate=15, noise=1.5))
        yield Footage([shot.image for shot in shots], [shot.timestamp for shot in shots], camera)


def recorded(path, width, count):
    images, times = [], []
    for frame in islice(open_clip(path).frames(), count):
        image = frame.rgb()
        size = width, round(width * image.shape[0] / image.shape[1])
        small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        images.append(cv2.convertScaleAbs(small, alpha=255 / white_level(image)))
        times.append(float(frame.time))
    return Footage(images, times)


def geometry_frames(footage):
    """Hide the border, and fill it live."""
    height, width = footage.images[0].shape[:2]
    camera = footage.camera or default_camera(width, height)
    hole = outer_mask(camera, 0.2)
    stream = LiveGeometry(Canvas(camera, hole, footage.camera is not None, max_age=3))
    grid, region = stream.grid, Hole.of(hole, 0)
    for n, (truth, time) in enumerate(zip(footage.images, footage.times, strict=True)):
        view, blend = stream.fill(Input(n, Pixels(truth * ~hole[..., None]), region, time))
        cues = geometry.error_cues(grid, blend, stream.splats)
        for origin in Origin.RECALLED, Origin.INVENTED:
            where = view.origin == origin
            rows, columns = np.array(np.nonzero(where)) // grid.factor + grid.border
            model = f"Geometry, {origin.name.lower()}"
            yield observed(model, cues[rows, columns].T, view, truth, where)


def propagation_frames(footage):
    """Hide a box that stays, like a logo, and one that crosses the picture, like a passer-by."""
    height, width = footage.images[0].shape[:2]
    count = len(footage.images)
    masks = np.zeros((count, height, width), bool)
    masks[:, height // 8 : height // 4, width * 2 // 3 : width * 5 // 6] = True
    for mask, left in zip(
        masks, np.linspace(width / 5, width * 0.6, count, dtype=int), strict=True
    ):
        mask[height * 2 // 5 : height * 4 // 5, left : left + width // 8] = True
    hidden = [image * ~mask[..., None] for image, mask in zip(footage.images, masks, strict=True)]
    window = Window(hidden, list(masks), footage.times, (width, height), range(count))
    for truth, filled in zip(footage.images, filled_frames(window), strict=True):
        where = filled.view.origin == Origin.RECALLED
        features = np.array(filled.recalled_features())
        yield observed("Propagation", features, filled.view, truth, where)


class Observed(NamedTuple):
    """Some filled pixels of one frame."""

    model: str
    features: np.ndarray  # (features, pixels)
    right: np.ndarray
    confidence: np.ndarray  # as the engine gave it


def observed(model, features, view, truth, where):
    errors = np.sqrt(np.mean((np.float32(view.image[where]) - truth[where]) ** 2, axis=1))
    return Observed(model, features, errors < TOLERANCE, view.confidence[where])


def gather(clips):
    """For each model: the features of a share of its pixels, and whether each was right."""
    rng, parts = np.random.default_rng(0), defaultdict(list)
    for footage in clips:
        for frame in chain(geometry_frames(footage), propagation_frames(footage)):
            some = rng.random(len(frame.right)) < SAMPLES / footage.images[0][..., 0].size
            parts[frame.model].append((frame.features[:, some], frame.right[some]))
    return {name: tuple(map(np.hstack, zip(*each, strict=True))) for name, each in parts.items()}


def log_loss(chances, right):
    return -np.mean(np.log(np.maximum(np.where(right, chances, 1 - chances), 1e-12)))


def brier_skill(chances, right):
    """0 for always giving the share that is right, and 1 for knowing each pixel."""
    return 1 - np.mean((chances - right) ** 2) / np.var(right)


def fit(model, features, right):
    """The likeliest weights. They are sought as factors on the shipped ones, so stay positive."""
    features = np.float64(features)

    def weights(logs):
        return model.shipped._make((np.exp(logs) * model.shipped).tolist())

    def loss(logs):
        return log_loss(model.chance(weights(logs), features), right)

    start = np.zeros(len(model.shipped))
    return weights(minimize(loss, start, bounds=[(-10, 10)] * len(start), tol=1e-10).x)


def report(name, features, right):
    print(f"\n{name}: {len(right)} pixels, of which {np.count_nonzero(right)} are right\n")
    if right.all() or not right.any():
        print("A fit needs both right and wrong pixels. Give more footage.")
        return
    model = MODELS[name]
    both = model.shipped, fit(model, features, right)
    print("| | Shipped | Fitted |\n| --- | --- | --- |")
    for field, shipped, fitted in zip(model.shipped._fields, *both, strict=True):
        print(f"| `{field}` | {shipped:.2g} | {fitted:.2g} |")
    for title, score in ("Log-loss", log_loss), ("Brier skill", brier_skill):
        shipped, fitted = (score(model.chance(weights, features), right) for weights in both)
        print(f"| {title} | {shipped:.4f} | {fitted:.4f} |")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("videos", nargs="*", type=Path, metavar="VIDEO")
    parser.add_argument("--frames", type=int, default=40, help="from the start of each clip")
    parser.add_argument("--width", type=int, default=432, help="to which clips are resized")
    options = parser.parse_args(arguments)
    videos = (recorded(path, options.width, options.frames) for path in options.videos)
    for name, samples in gather(chain(videos, rendered(options.width, options.frames))).items():
        report(name, *samples)


if __name__ == "__main__":
    main()
