"""What commit 49ff5a4 stored still opens whole. make.sh says how each file was made."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml

from outframe.cli.joblist import read_jobs
from outframe.datasets import open_dataset
from outframe.media import Box, TimedBox

HERE = Path(__file__).parent


def test_a_checkpoint_gives_its_stored_output():
    torch = pytest.importorskip("torch")
    from outframe.networks import FlowLens

    frames = torch.arange(2 * 3 * 48 * 48).div(7).sin().view(1, 2, 3, 48, 48)
    with torch.no_grad():
        output = FlowLens.load(HERE / "flowlens-s.safetensors")(frames, 2)[0]
    stored = np.load(HERE / "flowlens-s.output.npy")
    np.testing.assert_allclose(output[..., ::4, ::4], stored, atol=stored.std() / 1000)


def test_a_run_resumes_by_its_recipe_as_if_it_had_not_stopped(tmp_path):
    pytest.importorskip("accelerate")
    from safetensors.numpy import load_file

    from outframe.training import read_settings, train

    run, steps = shutil.copytree(HERE / "run", tmp_path / "run"), []
    settings = read_settings(run / "lafc.yaml") | {"steps": 3}
    train(
        "lafc",
        HERE / "clips",
        run,
        settings=settings,
        device="cpu",
        progress=lambda done, _: steps.extend([done] * (done.stage.title == "lafc")),
    )
    assert steps == [2, 3]
    files = run / "lafc", HERE / "run/lafc", HERE / "lafc-after-3-steps"
    ours, before, unbroken = (
        np.concatenate([each.ravel() for _, each in sorted(load_file(f"{it}.safetensors").items())])
        for it in files
    )
    # Without the optimiser's moments, the step would be another.
    assert np.abs(ours - unbroken).mean() < 0.05 * np.abs(before - unbroken).mean()
    old, new = (yaml.safe_load((it / "lafc.yaml").read_bytes()) for it in (HERE / "run", run))
    assert (old | {"steps": 3}).items() <= new.items()


def test_a_job_list_keeps_every_cell():
    removal, widening = read_jobs(HERE / "jobs.csv")
    assert [(job.command, Path(job.source), job.output) for job in (removal, widening)] == [
        ("inpaint", HERE / "clips/0", HERE / "out/clean.mkv"),
        ("expand", HERE / "clips/1", HERE / "out/wide"),
    ]
    first, second = removal.checked(), widening.checked()
    assert first.timed == [TimedBox(Box(9, 9, 18, 18)), TimedBox(Box(30, 20, 38, 28), 2, 5)]
    assert (first.grow, first.lossless, second.lossless) == (2, True, False)
    assert (second.max_age, second.aspect, second.lookahead) == (1.5, 16 / 9, "all")
    assert second.maps == HERE / "out/maps"


@pytest.mark.parametrize(("split", "clip"), [("train", "0"), ("test", "1")])
def test_a_derived_data_set_has_its_frames_and_masks(split, clip):
    (video,) = open_dataset(HERE / "dataset", split).videos
    pairs = list(zip(video.frames(), video.masks(), strict=True))
    assert len(pairs) == 10
    for number, (frame, mask) in enumerate(pairs):
        source = cv2.imread(str(HERE / f"clips/{clip}/{number}.png"))[..., ::-1]
        assert (
            cv2.absdiff(frame, cv2.resize(source, (48, 16), interpolation=cv2.INTER_AREA)).mean()
            < 5
        )
        assert mask[:, [0, -1]].all()
        assert not mask[4:12, 8:40].any()
