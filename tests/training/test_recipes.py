"""The settings, the losses, and what each step is shown."""

from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from networks.goldens import Golden
from training.footage import flat, pan, write_frames

from outframe import InputError
from outframe.datasets import Dataset
from outframe.training import Recipe, losses, read_settings
from outframe.training.blobs import random_masks
from outframe.training.material import TrainingData
from outframe.training.recipes import make_recipe, published
from outframe.training.reels import PreparedVideo
from outframe.training.sampling import Epochs, Place, Walk, validation_places
from outframe.training.starts import untrained
from outframe.training.tasks.flowlens import FlowLensTask
from outframe.training.tasks.lafc import LAFCTask, flow_edges
from outframe.training.teachers import Teacher


def recipe(name, *assignments, kind="plain", side="outer"):
    defaults = published(name, Dataset(kind, Path(), ()), side)
    return make_recipe(name, defaults, read_settings(None, assignments), None)


def reels(*lengths):
    return [
        PreparedVideo(str(index), Path(), range(length)) for index, length in enumerate(lengths)
    ]


def task_on(folder, frames, kind, chosen):
    material = TrainingData.open(
        write_frames(folder / "clip", frames), None, "outer", None, None, None
    )
    training, _ = material.reels(chosen, folder / "reels", 0, lambda *_: None)
    return kind(chosen, material.source(chosen), Teacher(None)), training[0]


def test_the_schedules_are_the_published_ones():
    for name, drop, rate in (
        ("flowlens", 400_000, 2.5e-5),
        ("fgt", 300_000, 1e-4),
        ("lafc", 120_000, 1e-4),
    ):
        rates = [recipe(name).rate_at(step) for step in (0, drop - 1, drop)]
        assert rates == pytest.approx([rate, rate, rate / 10])
    assert recipe("lafc").rate_at(240_000) == pytest.approx(1e-6)


def test_the_rate_can_warm_up_and_cool_down():
    chosen = recipe("lafc", "steps=8", "rate=4", "rate_drops=[]", "warm_up=0.25", "cool_down=0.5")
    assert [chosen.rate_at(step) for step in range(8)] == [2, 4, 4, 4, 4, 3, 2, 1]


@pytest.mark.parametrize("name", ["flowlens-s", "fgt", "lafc"])
def test_a_linear_start_answers_the_negative_with_the_negative(name):
    def correlation(linear):
        torch.manual_seed(0)
        sizes = "{width: 8}" if name == "lafc" else "{channels: 16, token_width: 8}"
        network = untrained(name, recipe(name, f"model={sizes}", f"linear_start={linear}"))
        maps = torch.randn(1, 3 if name == "flowlens-s" else 4, 3, 4, 4)
        maps = torch.cat([maps, -maps]).repeat_interleave(8, 3).repeat_interleave(8, 4)
        if name == "lafc":
            answers = network(maps[:, :2], maps[:, 2:3])
        else:
            answers = network.decoder(network.encoder(maps[:, :, 0]))
        return torch.cosine_similarity(*answers.flatten(1), dim=0)

    assert correlation(True) < -0.8 < -0.5 < correlation(False)


def test_a_linear_start_leaves_a_residual_lafc_at_the_laplace_fill():
    chosen = recipe("lafc", "model={width: 4, residual: true}", "linear_start=true")
    flows = torch.randn(1, 2, 3, 16, 16)
    assert torch.equal(
        untrained("lafc", chosen)(flows, torch.ones(1, 1, 3, 16, 16)), flows[:, :, 1]
    )


def test_the_recipe_follows_the_data_set():
    inner = recipe("flowlens", kind="KITTI360-EX", side="inner")
    assert (inner.masks, inner.model["width"], inner.batch) == (("stored",), 336, 2)
    videos = recipe("flowlens", kind="YouTube-VOS")
    assert (videos.masks, videos.batch, videos.references_from) == (("random",), 8, "anywhere")


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("bacth=2", "no setting bacth"),
        ("model.hbu=late", "no setting model.hbu"),
        ("model.hub=first", "'early', 'middle'"),
        ("model.channels=12", "multiple of 8"),
        ("model.deform_groups=6", "must divide"),
        ("model=3", "Set its parts"),
        ("steps=0", "greater than 0"),
        ("rate=.nan", "rate cannot be"),
        ("size=[96,96]", "odd multiple of 48"),
        ("size=[48", "not valid YAML"),
        ("crop_from=[64,64]", "smaller than size"),
        ("batch", "not a setting"),
    ],
)
def test_a_bad_setting_is_named(assignment, message):
    with pytest.raises(InputError, match=message):
        recipe("flowlens", assignment)


def test_a_rate_may_be_written_without_a_point():
    assert recipe("flowlens", "rate=1e-4").rate == 1e-4


def test_lafc_losses_match_the_authors():
    golden = Golden("lafc")
    names = "true_flow", "pred_flow", "mask", "frame", "other_frame", "true_edge", "pred_edge"
    truth, flow, masks, start, end, edges, guess = (golden.tensor(f"loss/in.{n}") for n in names)
    completed = losses.composite(flow, truth, masks)
    first, second = losses.smoothness(completed, masks)
    terms = {
        "hole": losses.masked_l1(flow, truth, masks),
        "valid": losses.masked_l1(flow, truth, 1 - masks),
        "smooth1": first,
        "smooth2": second,
        "warp": losses.warp_loss(completed, truth, masks, start, end),
        "edge": losses.edge_loss(guess, edges, masks),
    }
    for name, value in terms.items():
        golden.check(f"loss/out.{name}", value)


def test_the_hinge_ignores_what_is_beyond_its_margin():
    real, fake = torch.tensor([3.0, 0.0]), torch.tensor([-2.0, 1.0])
    assert losses.discriminator_hinge(real, fake) == (0.5 + 1) / 2


def test_edges_lie_where_the_flow_jumps():
    flow = np.zeros((32, 32, 2), np.float32)
    flow[:, 16:] = 3, 0
    assert {*np.nonzero(flow_edges(flow))[1]} in ({15}, {16}, {15, 16})


@given(st.lists(st.integers(2, 30), min_size=1, max_size=6), st.integers(1, 7), st.integers(0, 2))
def test_a_lane_walks_through_every_video_clip_by_clip(lengths, window, lane):
    walk = Walk(reels(*lengths), 3, Recipe(window=window))
    clips = [(str(i), start) for i, n in enumerate(lengths) for start in range(0, n, window)]
    places = [walk.place(step, lane) for step in range(len(clips))]
    assert sorted((place.reel.name, place.start) for place in places) == sorted(clips)
    for before, place in zip([None, *places], places, strict=False):
        assert place.start == 0 or before._replace(start=before.start + window) == place


def test_an_epoch_has_each_video_once():
    order = Epochs(reels(*[9] * 6), 3, Recipe())
    seen = [order.place(step, lane).reel.name for step in range(4) for lane in range(3)]
    assert sorted(seen[:6]) == sorted(seen[6:]) == list("012345")
    assert seen[:6] != seen[6:]


def test_half_the_blobs_move_and_none_is_empty_or_whole():
    clips = [random_masks([0, 30], (108, 60), np.random.default_rng(seed)) for seed in range(100)]
    areas = np.mean(clips, (2, 3))
    assert 0 < areas.min() < areas.max() < 0.6
    assert 35 < sum((first != last).any() for first, last in clips) < 65


def test_flowlens_gets_a_clip_and_then_references_from_its_past(tmp_path):
    chosen = recipe("flowlens-s", "size=[48,48]", "flow_weight=0")
    task, reel = task_on(tmp_path, flat(range(0, 200, 10)), FlowLensTask, chosen)
    truth = task.sample(Place(reel, 12, (0,)))["truth"]
    numbers = np.rint((truth.mean((1, 2, 3)) + 1) * 12.75).tolist()
    assert numbers[:5] == [12, 13, 14, 15, 15]  # the last four frames are held out
    assert numbers[5] < numbers[6] < numbers[7] < 12


@pytest.mark.parametrize(("shrunk", "cells"), [(False, 0.5), (True, 0.025)])
def test_flowlens_is_taught_the_true_motion_in_its_unit(tmp_path, shrunk, cells):
    chosen = recipe("flowlens-s", "size=[144,48]", f"model.shrunk_flow={shrunk}")
    task, reel = task_on(tmp_path, pan(12, size=(144, 48)), FlowLensTask, chosen)
    for visit in range(4):
        sample = task.sample(Place(reel, 0, (visit,)))
        first, second = sample["truth"][:2]
        direction = -1 if np.abs(first[:, 2:] - second[:, :-2]).mean() < 0.02 else 1  # mirrored?
        assert np.median(sample["flow_next"][..., 0]) == pytest.approx(direction * cells, rel=0.05)
        assert np.median(sample["flow_prev"][..., 0]) == pytest.approx(-direction * cells, rel=0.05)


def test_lafc_is_never_shown_the_flow_in_the_hole(tmp_path):
    frames = list(np.random.default_rng(0).integers(0, 255, (12, 48, 64, 3), np.uint8))
    task, reel = task_on(tmp_path, frames, LAFCTask, recipe("lafc", "size=[64,48]"))
    sample = task.sample(Place(reel, 0, (0,)))
    given, truth, hole = sample["flows"][1], sample["truth"][0], sample["masks"][0]
    assert np.array_equal(given[~hole], truth[~hole])
    means = (given[:-2, 1:-1] + given[2:, 1:-1] + given[1:-1, :-2] + given[1:-1, 2:]) / 4
    assert np.abs(means - given[1:-1, 1:-1])[hole[1:-1, 1:-1]].max() < 1e-3


def test_augmentation_lasts_through_a_video_and_spares_validation(tmp_path):
    chosen = recipe("flowlens-s", "size=[48,48]", "augment=true")
    task, reel = task_on(tmp_path, flat([40] * 20), FlowLensTask, chosen)
    walk = Walk([reel], 1, chosen)  # four clips to a lap
    levels = [task.source.frames(walk.place(step, 0), [0]).mean() for step in range(40)]
    assert set(levels) == {40, 215}
    assert not np.ptp(np.reshape(levels, (10, 4)), axis=1).any()
    places = validation_places([reel] * 8, chosen)
    assert {task.source.frames(place, [0]).mean() for place in places} == {40}
