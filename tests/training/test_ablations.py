from dataclasses import replace

import pytest
import torch
from networks.tiny import FLOWLENS, LAFC, build

from outframe import networks
from outframe.networks import FlowLens
from outframe.networks.flowlens.ablations import AxialAttention, WindowAttention, feed_forward

CHANGES = [
    *({"hub": hub} for hub in ("middle", "late", "all", "none")),
    *({"cross_attention": kind} for kind in ("vanilla", "local", "axial", "focal")),
    *({"feed_forward": kind} for kind in ("f3n", "mix-ffn", "ffn")),
    {"flow_network": "maskflownet", "shrunk_flow": False},
    {"flow_network": "none"},
    {"strip_pooling": False},
    {"deformable": False},
    {"reversed_flow": False},
    {"misaligned_hub": False},
]
BASE = replace(FLOWLENS, blocks=3)


def clip(seed):
    return torch.rand(1, 4, 3, 48, 144, generator=torch.Generator().manual_seed(seed)) * 2 - 1


def two_calls(network):
    return network(clip(1), 3, network(clip(0), 3).cache).frames


@pytest.fixture(scope="module")
def released():
    network = build(FlowLens, BASE)
    return network.state_dict(), two_calls(network)


@pytest.mark.parametrize("change", CHANGES, ids=str)
def test_each_changes_the_result_trains_all_its_weights_and_reloads(change, released, tmp_path):
    state, usual = released
    network = build(FlowLens, replace(BASE, **change))
    network.load_state_dict(state, strict=False)  # so that only the changed part differs
    frames = two_calls(network)
    assert (frames - usual).abs().max() > 1e-3
    frames.sum().backward()
    assert [name for name, weights in network.named_parameters() if weights.grad is None] == []
    network.save(tmp_path / "flowlens.safetensors")
    torch.testing.assert_close(two_calls(FlowLens.load(tmp_path)), frames)


@pytest.mark.parametrize(
    ("hub", "blocks"),
    [("early", [0]), ("middle", [1]), ("late", [2]), ("all", [0, 1, 2]), ("none", [])],
)
def test_the_hub_sits_where_asked(hub, blocks):
    network = FlowLens(replace(BASE, hub=hub))
    assert [index for index, block in enumerate(network.blocks) if block.hub] == blocks


def reach(layer, *inputs):
    """The places of the last input that the first token of the output depends on."""
    last = inputs[-1].clone().requires_grad_()
    layer(*inputs[:-1], last)[0, 0, 0, 0].sum().backward()
    return last.grad[0].abs().sum((0, 3)) > 0


def test_cross_attention_reaches_as_far_as_its_name_says():
    inputs = torch.randn(3, 1, 2, 4, 12, 8)
    assert reach(WindowAttention(8, (4, 12)), *inputs).all()
    assert reach(WindowAttention(8, (1, 3)), *inputs).nonzero().tolist() == [[0, 0], [0, 1], [0, 2]]
    assert reach(AxialAttention(8, (4, 12)), *inputs).sum() == 4 + 12 - 1


@pytest.mark.parametrize(("kind", "side"), [("ffn", 1), ("mix-ffn", 2), ("f3n", 3), ("mixf3n", 5)])
def test_feed_forward_layers_reach_as_far_as_their_parts(kind, side):
    layer = feed_forward(kind, 8, 2)
    assert (
        reach(lambda tokens: layer(tokens, (24, 24)), torch.randn(1, 1, 8, 8, 8))[0].sum() == side
    )


@pytest.mark.parametrize("reversed_flow", [False, True])
def test_only_the_described_model_pulls_a_neighbour_into_place(reversed_flow):
    network = FlowLens(replace(BASE, deformable=False, reversed_flow=reversed_flow))
    guides = []
    network.propagation.backward_sweep.alignment.register_forward_pre_hook(
        lambda _, inputs: guides.append(inputs[2][0])
    )
    flow_next = torch.ones(1, 1, 2, 12, 36)
    network.complete(torch.zeros(1, 2, 16, 12, 36), (flow_next, -flow_next), None)
    assert guides[0].mean() == (-1 if reversed_flow else 1)


def test_a_residual_lafc_starts_as_its_input_and_follows_a_pan():
    flows, masks = torch.randn(1, 2, 3, 16, 16), (torch.rand(1, 1, 3, 16, 16) < 0.5).float()
    config = replace(LAFC, residual=True)
    assert torch.equal(networks.LAFC(config)(flows, masks), flows[:, :, 1])
    network = build(networks.LAFC, config)
    completed = network(flows, masks)
    assert torch.equal((completed != flows[:, :, 1]).any(1), masks[:, 0, 1] > 0)
    torch.testing.assert_close(network(flows + 5, masks), completed + 5, rtol=0, atol=1e-4)
