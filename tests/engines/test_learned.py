"""The networks' engines, through the public interface, on reduced networks with random weights."""

from itertools import count

import cv2
import numpy as np
import pytest
from cli.commands import outframe as command
from networks.goldens import Golden, checkpoint, torch
from networks.tiny import run_folder

import outframe
from outframe import InputError, Origin
from outframe.engines.learned import FGTEngine, FlowLensEngine
from outframe.engines.learned.protocols import flowlens_windows, online_references
from outframe.engines.learned.resizing import Resized
from outframe.media import open_clip, write_video


def pan(frames, width=144, height=48, step=2):
    noise = np.random.default_rng(0).integers(
        0, 256, (height // 4, (width + step * frames) // 4, 3)
    )
    wide = cv2.resize(noise.astype(np.uint8), (width + step * frames, height))
    return [wide[:, step * time : step * time + width].copy() for time in range(frames)]


def border(width=144, height=48, thickness=6):
    return np.pad(
        np.zeros((height - 2 * thickness, width - 2 * thickness), bool),
        thickness,
        constant_values=True,
    )


def images(views):
    return np.array([view.image for view in views], float)


def flowlens(**options):
    return FlowLensEngine(run_folder(), "cpu", precision="float32", **options)


def network_input(frames, hole):
    masked = (np.array(frames) / 127.5 - 1) * ~hole[..., None]
    return torch.from_numpy(masked).float().permute(0, 3, 1, 2)


def grey_levels(frames):
    return (frames.detach().permute(0, 2, 3, 1).numpy() + 1) * 127.5


@pytest.mark.parametrize(("lookahead", "flips"), [(0, False), (4, False), (4, True)])
def test_online_is_the_plain_network_on_the_papers_clips(lookahead, flips):
    frames, hole, length = pan(3 * (lookahead + 1) + 2), border(), lookahead + 1
    engine = flowlens(flips=flips, seed=7)
    actual = images(outframe.expand(frames, mask=hole, lookahead=lookahead, engine=engine))
    network, pixels = outframe.networks.FlowLens.load(run_folder()), network_input(frames, hole)
    rng, cache, expected = np.random.default_rng(7), None, []
    for start in range(0, len(frames), length):
        local = np.minimum(range(start, start + length), len(frames) - 1)
        clip, runs = pixels[[*local, *online_references(range(start), local, rng)]], []
        for flip in [(), (-1,), (-2,)] if flips else [()]:
            output = network(clip.flip(flip)[None], length, cache)
            cache = output.cache
            runs.append(grey_levels(output.frames[0, :length].flip(flip)))
        expected += [np.mean(runs, 0)[local == index].mean(0) for index in np.unique(local)]
    assert np.std(expected) > 20
    np.testing.assert_allclose(actual[:, hole], np.array(expected)[:, hole], atol=1)


def test_offline_is_the_mean_of_the_papers_windows():
    frames, hole = pan(23), border()
    actual = images(outframe.expand(frames, mask=hole, lookahead="all", engine=flowlens()))
    network, pixels = outframe.networks.FlowLens.load(run_folder()), network_input(frames, hole)
    cache, sums, counts = None, np.zeros_like(actual), np.zeros((23, 1, 1, 1))
    for local, references in flowlens_windows(23, 5):
        with torch.no_grad():
            output = network(pixels[local + references][None], 11, cache)
        cache = output.cache
        np.add.at(sums, local, grey_levels(output.frames[0, :11]))
        np.add.at(counts, local, 1)
    np.testing.assert_allclose(actual[:, hole], (sums / counts)[:, hole], atol=1)


def test_offline_windows_are_the_published_ones():
    first, second, third, *_, last = flowlens_windows(32, 5)
    assert first == ([0, 1, 2, 3, 4, 5, 27, 28, 29, 30, 31], [10, 15, 20, 31])
    assert second == (list(range(11)), [11, 15, 20, 30])
    assert third == (list(range(5, 16)), [0, 16, 20, 30])
    assert last == (list(range(21, 32)), [0, 10, 20, 31])


def test_half_precision_stays_within_45_db_at_full_size():
    golden, weights = Golden("flowlens-s"), checkpoint("flowlens-s", geometry="240x144")
    frames, hole = golden["frames"][:5].transpose(0, 2, 3, 1), golden["mask"] > 0
    engines = (FlowLensEngine(weights, precision=choice) for choice in ("auto", "float32"))
    fast, exact = (
        images(outframe.expand(frames, mask=hole, lookahead=4, engine=e)) for e in engines
    )
    assert np.mean((fast - exact)[:, hole] ** 2) < 255**2 / 10**4.5


@pytest.mark.parametrize(
    ("engine", "size", "kind", "frames"),
    [
        ("flowlens-s", (301, 77), np.uint16, 3),
        ("flowlens+", (37, 50), np.float32, 1),
        ("fgt", (51, 37), np.uint16, 2),
        ("fgt-watermark", (20, 14), np.float32, 1),
    ],
)
def test_seen_pixels_stay_exact_and_holes_are_never_read(engine, size, kind, frames):
    clip = [
        (f * (1 / 255 if kind == np.float32 else 257.0)).astype(kind) for f in pan(frames, *size)
    ]
    masks = [
        np.roll(np.pad(np.ones((7, 9), bool), ((3, size[1] - 10), (3, size[0] - 12))), t, 1)
        for t in range(frames)
    ]
    junk = kind(np.nan if kind == np.float32 else 65535)
    spoilt = [
        np.where(mask[..., None], junk, frame) for frame, mask in zip(clip, masks, strict=True)
    ]
    views, again = (
        list(outframe.inpaint(video, masks, grow=0, engine=engine, weights=run_folder()))
        for video in (clip, spoilt)
    )
    for frame, mask, view, other in zip(clip, masks, views, again, strict=True):
        assert view.image.dtype == kind
        assert np.isfinite(view.image).all()
        assert np.array_equal(view.image[~mask], frame[~mask])
        assert np.array_equal(view.image, other.image)
        assert np.array_equal(view.origin == Origin.SEEN, ~mask)
        assert np.array_equal(view.confidence == 1, ~mask)
        assert np.array_equal(view.age > 0, view.origin == Origin.RECALLED)
        assert engine.startswith("fgt") or not view.age.any()


def test_two_cameras_share_a_network_and_old_frames_are_forgotten():
    frames, engine = pan(5), flowlens()
    left, right, fresh = (outframe.Expander(mask=border(), engine=engine) for _ in range(3))
    alone = images(outframe.expand(frames, mask=border(), engine=engine))
    both = [(left.step(frame), right.step(255 - frame)) for frame in frames]
    assert np.array_equal(images(pair[0] for pair in both), alone)
    first = fresh.step(frames[4]).image
    assert not np.array_equal(first, alone[4])
    assert np.array_equal(left.step(frames[4], timestamp=60).image, first)


@pytest.mark.parametrize(("lookahead", "most"), [(0, 1), (4, 5), ("all", 150)])
def test_an_endless_video_is_read_only_so_far_ahead(lookahead, most):
    frame, read = pan(1)[0], count()
    endless = (frame for _ in read)
    assert next(outframe.expand(endless, mask=border(), lookahead=lookahead, engine=flowlens()))
    assert next(read) == most


def test_windows_of_a_long_video_lose_and_repeat_nothing(monkeypatch):
    monkeypatch.setattr("outframe.engines.windows._LONGEST", 16)
    frames, hole = pan(33), border()
    views = outframe.expand(frames, mask=hole, lookahead="all", engine=flowlens())
    assert np.array_equal(images(views)[:, ~hole], np.array(frames)[:, ~hole])


def painted_with_true_flow(frames, hole, step, **options):
    engine = FGTEngine(run_folder(), **options)
    shots = [Resized.of(frame, hole, hole.shape[::-1]) for frame in frames]
    flow = np.full((*hole.shape, 2), (-step, 0), np.float32)
    pairs = [(flow, -flow)] * (len(frames) - 1)
    return list(map(Resized.view, shots, engine.paint(shots, pairs, range(len(frames)))))


def test_fgt_recalls_what_a_pan_reveals_and_knows_its_age():
    frames, hole = pan(7, step=4), np.zeros((48, 144), bool)
    hole[10:30, 60:76] = True
    view = painted_with_true_flow(frames, hole, 4)[0]
    assert np.abs(view.image.astype(int) - frames[0]).max() <= 1
    assert (view.origin[hole] == Origin.RECALLED).all()
    assert view.age[20, 60:76].tolist() == [1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 5]


def test_a_closed_ring_does_not_discard_what_was_propagated():
    frames, hole = pan(3), border(thickness=10)
    ours = painted_with_true_flow(frames, hole, 2)[1]
    recalled = ours.origin == Origin.RECALLED
    assert recalled[12:36, 134:136].all()
    assert np.abs(ours.image.astype(int) - frames[1])[recalled].max() <= 1
    assert not painted_with_true_flow(frames, hole, 2, as_published=True)[1].age.any()


def test_a_still_scene_gives_fgt_no_nan():
    frames = [frame / np.float32(255) for frame in pan(2, step=0)]
    views = painted_with_true_flow(frames, border(), 0)
    assert np.isfinite(images(views)).all()
    assert (views[0].origin[border()] == Origin.INVENTED).all()


@pytest.mark.parametrize("engine", ["flowlens", "fgt"])
def test_masks_may_be_empty_or_cover_a_whole_frame(engine):
    frames, masks = pan(3, 40, 32), np.zeros((3, 32, 40), bool)
    masks[0, 5:9, 5:9] = masks[2] = True
    views = list(outframe.inpaint(frames, masks, grow=0, engine=engine, weights=run_folder()))
    assert np.array_equal([view.origin != Origin.SEEN for view in views], masks)
    assert np.array_equal(views[1].image, frames[1])


def test_fgt_runs_live(monkeypatch):
    monkeypatch.setattr("outframe.engines.learned.fgt.engine._REMEMBERED", 2)
    views = outframe.expand(pan(4, 40, 32), by=0.2, engine="fgt", weights=run_folder())
    assert [(view.origin == Origin.SEEN).sum() for view in views] == [40 * 32] * 4


def test_the_commands_take_an_engine(tmp_path):
    write_video(tmp_path / "in.mp4", pan(3), rate=25)
    engine = "--engine", "flowlens-s", "--weights", run_folder()
    for name, *options in (("expand", "--lookahead", 4), ("inpaint", "--box", "20,10,30,20")):
        output = tmp_path / f"{name}.mp4"
        result = command(name, tmp_path / "in.mp4", "-o", output, *options, *engine)
        assert result.status == 0, result.err
        assert len(list(open_clip(output).frames())) == 3


def test_a_network_never_runs_without_its_checkpoints():
    with pytest.raises(InputError, match=r"needs a checkpoint.*outframe train"):
        outframe.Expander(engine="flowlens")
    with pytest.raises(InputError, match="Give the folder"):
        outframe.Expander(engine="fgt", weights=run_folder() / "fgt.safetensors")
