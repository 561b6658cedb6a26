from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from networks import tiny
from networks.goldens import torch

from outframe import InputError, networks
from outframe.networks.fgt.model import normalise_flows
from outframe.networks.regions import boxes_over
from outframe.networks.runtime import best_device, half_type, place
from outframe.networks.sampling import deformed_conv
from outframe.networks.stem import Decoder


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("gradients", [False, True])
def test_deformed_convolution_agrees_with_torchvision(gradients):
    from torchvision.ops import deform_conv2d

    maps, weight, bias = torch.randn(2, 16, 9, 11), torch.randn(5, 16, 3, 3), torch.randn(5)
    offsets, modulation = 4 * torch.randn(2, 9, 11, 2, 9, 2), torch.rand(2, 9, 11, 2, 9)
    shifts, mask = (x.flatten(3).permute(0, 3, 1, 2) for x in (offsets, modulation))
    with torch.set_grad_enabled(gradients):
        actual = deformed_conv(maps, offsets, modulation, weight, bias)
    expected = deform_conv2d(maps, shifts, weight, bias, padding=1, mask=mask)
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=0)


@given(arrays(bool, (40, 50)))
def test_boxes_cover_their_mask(mask):
    left_over = mask.copy()
    for left, top, right, bottom in boxes_over(mask):
        left_over[top:bottom, left:right] = False
    assert not left_over.any()


def holes():
    border, blob = np.ones((2, 96, 128), bool)
    border[9:-7, 13:-10], blob[:] = False, False
    blob[41:52, 61:79] = True
    return [border, blob, border | blob]


@pytest.mark.parametrize("hole", holes())
def test_working_only_near_the_hole_changes_nothing_in_it(hole):
    features = [torch.randn(1, 8, 24, 32)]
    flows = [torch.randn(1, 2, 3, 96, 128), torch.ones(1, 1, 3, 96, 128)]
    for network, inputs in [
        (Decoder(8, 4, bilinear=True), features),
        (Decoder(8, 4, bilinear=False), features),
        (networks.LAFC(tiny.LAFC), flows),
    ]:
        whole, partial = network(*inputs), network(*inputs, boxes_over(hole))
        torch.testing.assert_close(partial[:, :, hole], whole[:, :, hole], atol=1e-5, rtol=1e-5)
        assert not partial[..., 25, 35].any()


def trial_runs(device):
    def noise(*shape):
        return torch.rand(shape).to(device)

    for flow_network in ("spynet", "maskflownet"):
        config = replace(tiny.FLOWLENS, flow_network=flow_network)
        network = tiny.build(networks.FlowLens, config).to(device)
        yield network, network(noise(2, 4, 3, 48, 144), 3).frames
    network = tiny.build(networks.FGT, tiny.FGT).to(device)
    yield network, network(*(noise(2, 2, channels, 36, 52) for channels in (3, 2, 1)))
    network = tiny.build(networks.LAFC, tiny.LAFC).to(device)
    yield network, network.edges(network(noise(2, 2, 3, 16, 20), noise(2, 1, 3, 16, 20)))


@pytest.mark.parametrize("mixed", [False, True])
def test_every_weight_gets_a_finite_gradient(mixed):
    with torch.autocast("cpu", enabled=mixed):
        runs = list(trial_runs("cpu"))
    for network, output in runs:
        output.float().square().mean().backward()
        for name, parameter in network.named_parameters():
            assert parameter.grad.isfinite().all(), name


def test_no_tensor_stays_behind_on_the_cpu():
    assert [output.device.type for _, output in trial_runs("meta")] == ["meta"] * 4


def test_the_paths_for_training_and_inference_agree_and_samples_do_not_interact():
    network, frames = tiny.build(networks.FlowLens, tiny.FLOWLENS), torch.rand(2, 4, 3, 48, 144)
    together = network(frames, 3)
    assert not together.cache.requires_grad
    with torch.no_grad():
        alone = torch.cat([network(clip[None], 3).frames for clip in frames])
    torch.testing.assert_close(together.frames, alone, atol=2e-3, rtol=0)


def test_calls_that_do_not_fit_say_why():
    network, frames = networks.FlowLens(tiny.FLOWLENS), torch.zeros(1, 3, 3, 48, 144)
    with pytest.raises(InputError, match="fit only 144x48"):
        network(frames[..., :48], 2)
    with pytest.raises(InputError, match="cache=None"):
        network(frames[:, :2], 2, network(frames, 1).cache)
    with pytest.raises(InputError, match="odd multiple of 48"):
        networks.FlowLensConfig(width=480)
    with pytest.raises(InputError, match=r"no device 'tpu'.*cpu"):
        best_device("tpu")


def test_flows_are_divided_by_their_signed_maximum_unless_that_is_zero():
    flows = torch.tensor([[[1.0, 4]], [[-4, -2]], [[0, 0]], [[-3, 0]]])
    assert normalise_flows(flows).flatten().tolist() == [0.25, 1, 2, 1, 0, 0, -3, 0]


@pytest.mark.parametrize(("scale", "half"), [(1, True), (1e6, False)])
def test_half_precision_is_taken_only_if_it_passes_the_probe(scale, half):
    cpu, flows = torch.device("cpu"), torch.rand(1, 3, 3, 16, 16)
    if half_type(cpu) is None:
        pytest.skip("needs a processor with bfloat16")

    def probe(network, _):
        return scale * network(flows[:, :2], flows[:, 2:])

    placed = place(networks.LAFC(tiny.LAFC), cpu, "auto", probe)
    assert placed.dtype == (torch.bfloat16 if half else torch.float32)
