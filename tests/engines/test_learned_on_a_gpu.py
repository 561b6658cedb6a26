"""The networks' engines fill alike on a CPU and on a GPU, which is imitated if there is none."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from engines.test_learned import border, flowlens, images, pan
from networks.devices import DEVICES, imitate_a_gpu, needs_cuda
from networks.goldens import checkpoint, torch
from networks.tiny import run_folder

import outframe
from outframe.engines.learned import FGTEngine, FlowLensEngine
from outframe.engines.learned.resizing import Painted, Resized


@pytest.fixture(params=DEVICES)
def to_gpu(request, monkeypatch):
    """Called once the CPU's result is known. It gives the device."""

    def switch():
        monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
        if request.param == "cpu":
            imitate_a_gpu(monkeypatch)
        return request.param

    return switch


@pytest.mark.parametrize(
    ("lookahead", "flips", "count"), [(0, False, 5), (1, True, 5), ("all", False, 7)]
)
def test_replayed_flowlens_fills_as_the_plain_one(to_gpu, lookahead, flips, count):
    frames, hole = pan(count, 200, 60), border(200, 60)

    def filled(engine):
        return images(outframe.expand(frames, mask=hole, lookahead=lookahead, engine=engine))

    expected = filled(flowlens(flips=flips, stride=1))
    options = {"precision": "float32", "flips": flips, "stride": 1, "graphs": True}
    engine = FlowLensEngine(run_folder(), to_gpu(), **options)
    np.testing.assert_allclose(filled(engine), expected, atol=1)
    assert engine._complete._graphs


@pytest.mark.parametrize("device", DEVICES)
def test_two_threads_share_an_engines_graphs(device):
    videos = [pan(5), [255 - frame for frame in pan(5)]]

    def filled(frames, engine):
        return images(outframe.expand(frames, mask=border(), engine=engine))

    plain, shared = (FlowLensEngine(run_folder(), device, graphs=each) for each in (False, True))
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(filled, videos, [shared] * 2))
    expected = [filled(frames, plain) for frames in videos]
    assert np.abs(expected[0] - expected[1])[:, border()].mean() > 5
    np.testing.assert_allclose(together, expected, atol=3 if device == "cpu" else 1)


@needs_cuda
@pytest.mark.parametrize("lookahead", [0, 4])
@pytest.mark.parametrize("name", ["flowlens-s", "flowlens"])
def test_the_published_networks_are_replayed_by_default_and_alike(name, lookahead):
    frames, hole = pan(25, 432, 240), border(432, 240, 30)
    plain, default = (
        FlowLensEngine(checkpoint(name), graphs=False),
        FlowLensEngine(checkpoint(name)),
    )
    expected, actual = (
        images(outframe.expand(frames, mask=hole, lookahead=lookahead, engine=engine))
        for engine in (plain, default)
    )
    assert default._complete._graphs
    np.testing.assert_allclose(actual, expected, atol=1)


@pytest.mark.parametrize("kind", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("size", [(144, 48), (331, 175), (50, 37)])
def test_a_frame_is_resized_on_the_device_as_by_opencv(to_gpu, size, kind):
    white = {np.uint8: 255, np.uint16: 65535, np.float32: 1}[kind]
    rng = np.random.default_rng(0)
    image, mask = (white * rng.random((*size[::-1], 3))).astype(kind), border(*size)
    painted = Painted(rng.uniform(0, 255, (48, 144, 3)).astype(np.float32))
    expected = Resized.of(image, mask, (144, 48))
    view = expected.view(painted)
    actual = Resized.of(image, mask, (144, 48), device=torch.device(to_gpu()))
    assert np.array_equal(actual.hole, expected.hole)
    np.testing.assert_allclose(actual.picture, expected.picture, atol=0.01)
    tolerance = max(white / 10_000, white > 1)
    np.testing.assert_allclose(actual.view(painted).image * 1.0, view.image, atol=tolerance)


def test_fgt_in_batches_fills_as_frame_by_frame(to_gpu):
    frames, masks = pan(5, 64, 48), np.zeros((5, 48, 64), bool)
    for time in (0, 1, 3, 4):
        masks[time, 10:30, 8 + 6 * time : 30 + 6 * time] = True
    shots = [Resized.of(*pair, (64, 48)) for pair in zip(frames, masks, strict=True)]
    rng = np.random.default_rng(0)
    unrelated = list(rng.normal(0, 20, (4, 2, 48, 64, 2)).astype(np.float32))

    def stages(device):
        engine = FGTEngine(run_folder(), device, precision="float32")
        painted = [each.picture for each in engine.paint(shots, unrelated, range(5))]
        return engine.estimate_flows(shots[:4]), engine.complete_flows(shots, unrelated), painted

    expected = stages("cpu")
    for actual, wanted in zip(stages(to_gpu()), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=np.std(wanted) / 200)
