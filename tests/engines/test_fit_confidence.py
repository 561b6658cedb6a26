"""The script that fits the confidence."""

import re
from pathlib import Path
from runpy import run_path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from outframe.engines.recall.geometry.parameters import PARAMETERS

script = SimpleNamespace(**run_path(Path(__file__).parents[2] / "benchmarks/fit_confidence.py"))

# For each model: weights unlike the shipped ones, and a typical value of each feature.
KNOWN = {
    "Propagation": ((2e-4, 0.3, 0.4, 0.3, 0.3, 0.3, 0.4, 0.5, 0.4), (50, 20, 50, 50, 10, 10, 1, 1)),
    "Geometry, recalled": (
        (0.05, 2, 0.02, 5, 0.05, 5, 0.1, 0.2, 1e-4, 2e-4, 3e-4, 4e-5),
        (100, 0.3, 30, 0.2, 0.01, 0.15, 0.1, 200, 100, 50, 200, 600, 0.1, 0.01),
    ),
    "Geometry, invented": ((0.5, 4e-3, 1e-3), (*[1] * 10, 200, 600, 1, 1)),
}


@pytest.mark.parametrize("name", script.MODELS)
def test_known_weights_are_recovered(name):
    model, (weights, typical), rng = script.MODELS[name], KNOWN[name], np.random.default_rng(0)
    features = np.c_[list(typical)] * rng.lognormal(-0.5, 1.5, (len(typical), 100_000))
    chances = model.chance(model.shipped._make(weights), features)
    right = rng.random(len(chances)) < chances
    assert script.fit(model, features, right) == pytest.approx(weights, rel=0.15)


def test_the_models_give_the_confidence_that_the_engine_gave():
    footage = next(script.rendered(160, 8))
    frames = [*script.geometry_frames(footage), *script.propagation_frames(footage)]
    for name, model in script.MODELS.items():
        features = np.hstack([frame.features for frame in frames if frame.model == name])
        given = np.hstack([frame.confidence for frame in frames if frame.model == name])
        share = PARAMETERS.confidence.invented_share if "invented" in name else 1
        assert len(given) > 1000
        assert share * model.chance(model.shipped, features) == pytest.approx(given, abs=2e-3)


def test_it_runs_on_a_folder_of_frames_and_fits_no_worse_than_what_is_shipped(tmp_path, capsys):
    for n, image in enumerate(next(script.rendered(128, 4)).images):
        cv2.imwrite(str(tmp_path / f"{n}.png"), image)
    script.main([str(tmp_path), "--frames", "4", "--width", "96"])
    losses = re.findall(r"Log-loss \| (\S+) \| (\S+)", capsys.readouterr().out)
    assert len(losses) == len(script.MODELS)
    assert all(float(fitted) <= float(shipped) for shipped, fitted in losses)
