"""Score runs on videos that they have not seen: score.py RUN... --videos VIDEO...

Samples are spread over each video, and scored as in validation. A gain is the mean over
the videos of each one's gain on the plain fill, with the standard error of that mean.
Train each with the recipe beside this file: outframe train NAME --data DIR --config NAME.yaml
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from outframe.datasets import Footage
from outframe.networks import LAFC, probes
from outframe.networks.runtime import place
from outframe.training import read_settings
from outframe.training.material import TrainingData
from outframe.training.recipes import NETWORKS, make_recipe
from outframe.training.reels import prepare
from outframe.training.sampling import validation_places
from outframe.training.starts import untrained
from outframe.training.tasks.fgt import FGTTask
from outframe.training.tasks.flowlens import FlowLensTask
from outframe.training.tasks.lafc import LAFCTask
from outframe.training.teachers import Teacher
from outframe.training.validation import validate

PIECES, FEWER_PIECES = 16, 4  # of each video: for the trained task, and for the others
CLIPS = 2  # from each piece
CPU = torch.device("cpu")

# What is changed from the task that a network was trained on, for the rows after its first.
RATES = [["mask_rates=[0.05]"], ["mask_rates=[0.1]"], ["mask_rates=[0.2]"]]
OTHERS = [["masks=[outer]"], ["size=[160,92]", "crop_from=null"]]
VARIANTS = {"flowlens": RATES, "flowlens-s": RATES, "fgt": OTHERS, "lafc": OTHERS}


def task_of(file, changes):
    name = file.stem
    settings = read_settings(file, [*changes, f"validation_clips={CLIPS}"])
    recipe = make_recipe(name, {}, settings, None)
    parts = recipe, material.source(recipe), Teacher.open(recipe.teacher, CPU)
    if name == "fgt":
        return FGTTask(*parts, place(LAFC.load(file.parent), CPU, "float32", probes.lafc))
    return LAFCTask(*parts) if name == "lafc" else FlowLensTask(*parts)


def scores(task, network, count):
    """(2, videos): the network's, and the plain fill's."""
    recipe, size = task.recipe, task.recipe.crop_from or task.recipe.size
    reels = prepare(videos, Path(scratch), size, with_masks=False, first=0, progress=lambda *_: 0)
    cut = [reel.pieces(recipe.video_length) for reel in reels]
    chosen = [pieces[index * len(pieces) // count] for pieces in cut for index in range(count)]
    places, step = validation_places(chosen, recipe), count * CLIPS
    by_video = (places[start : start + step] for start in range(0, len(places), step))
    return np.transpose([validate(task, task.trainable(network), each)[:2] for each in by_video])


def report(label, task, network, pieces=PIECES):
    ours, plain = scores(task, network, pieces)
    gains, unit = (
        (100 - 100 * ours / plain, "%") if isinstance(task, LAFCTask) else (ours - plain, "dB")
    )
    error = gains.std(ddof=1) / len(gains) ** 0.5
    print(
        f"{label}: {ours.mean():.3f}, {task.baseline_name} {plain.mean():.3f}, gain "
        f"{gains.mean():+.2f} ± {error:.2f} {unit}, ahead on {(gains > 0).sum()} of {len(gains)}\n"
        f"    {' '.join(f'{gain:+.2f}' for gain in gains)}",
        flush=True,
    )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("runs", nargs="+", type=Path)
parser.add_argument("--videos", nargs="+", type=Path, required=True)
arguments = parser.parse_args()
videos = [Footage(path.name, path) for path in arguments.videos]
material = TrainingData.open(arguments.videos[0], None, "outer", None, None, None)

with TemporaryDirectory() as scratch:
    for file in (file for run in arguments.runs for file in sorted(run.glob("*.yaml"))):
        name, task = file.stem, task_of(file, [])
        trained = NETWORKS[name].load(file.with_suffix(".safetensors"))
        report(name, task, trained)
        torch.manual_seed(task.recipe.seed)
        report(f"{name}, untrained", task, untrained(name, task.recipe).eval())
        for changes in VARIANTS[name]:
            report(", ".join([name, *changes]), task_of(file, changes), trained, FEWER_PIECES)
