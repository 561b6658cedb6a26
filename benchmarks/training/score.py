"""Score runs on other videos, as their validation would: score.py RUN... --videos VIDEO..."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from outframe.datasets import Footage
from outframe.networks import LAFC, probes
from outframe.networks.runtime import place
from outframe.training import read_settings
from outframe.training.material import Material
from outframe.training.recipes import NETWORKS, make_recipe
from outframe.training.reels import prepare
from outframe.training.sampling import validation_places
from outframe.training.tasks.fgt import FGTTask
from outframe.training.tasks.flowlens import FlowLensTask
from outframe.training.tasks.lafc import LAFCTask
from outframe.training.teachers import Teacher
from outframe.training.validation import validate

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("runs", nargs="+", type=Path)
parser.add_argument("--videos", nargs="+", type=Path, required=True)
arguments = parser.parse_args()
videos = [Footage(path.name, path) for path in arguments.videos]
material = Material.open(arguments.videos[0], None, "outer", None, None, None)
cpu = torch.device("cpu")

with TemporaryDirectory() as scratch:
    for file in (file for run in arguments.runs for file in sorted(run.glob("*.yaml"))):
        name = file.stem
        recipe = make_recipe(name, {}, read_settings(file, ["validation_clips=16"]), None)
        parts = recipe, material.source(recipe), Teacher.open(recipe.teacher, cpu)
        if name == "fgt":
            task = FGTTask(*parts, place(LAFC.load(file.parent), cpu, "float32", probes.lafc))
        else:
            task = LAFCTask(*parts) if name == "lafc" else FlowLensTask(*parts)
        size = recipe.crop_from or recipe.size
        reels = prepare(
            videos, Path(scratch), size, with_masks=False, first=0, progress=lambda *_: None
        )
        network = task.trainable(NETWORKS[name].load(file.with_suffix(".safetensors")))
        result = validate(task, network, validation_places(reels, recipe))
        print(f"{name}: {result.network:.3f}; {task.baseline_name} {result.baseline:.3f}")
