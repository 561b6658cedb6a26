import numpy as np
import pytest
from networks.goldens import Golden, checkpoint, joined, recording, torch

from outframe import networks

RECORDED = (
    r"flow\.(levels\.\d(\.correlation|\.predict_mask)?|pyramid\.0)|encoder|split|smooth"
    r"|propagation(\.\w+_sweep(\.alignment)?)?|blocks\.\d"
    r"|blocks\.0\.(attention(\.pooling)?|hub(\.attention(\.\w+)?)?|feed_forward(\.average)?)"
)


def clips(golden, width, height):
    rows, columns = np.arange(height) * 144 // height, np.arange(width) * 240 // width
    frames = (golden["frames"] / 255 * 2 - 1) * (1 - golden["mask"])
    frames = torch.from_numpy(frames[:, :, rows][..., columns]).float()
    return [frames[clip][None] for clip in golden["clips"]]


def flow_intermediates(calls):
    """Of the two pairs that give `flow_next`, which come first in each batch."""
    found = {}
    for level in range(7):
        if residual := calls[f"flow.levels.{level}"]:
            if calls["flow.pyramid.0"]:
                found[f"mfn_flow{level}"] = residual[0][1][1]
                found[f"mfn_feat{level}"] = residual[0][0][0]
                found[f"mfn_corr{level}"] = joined(calls[f"flow.levels.{level}.correlation"])
            else:
                found[f"spy_res{level}"] = joined(residual)
    if masks := calls["flow.levels.6.predict_mask"]:
        found["mfn_mask6"] = joined(masks)
    return {name: tensor[:2] for name, tensor in found.items()}


def intermediates(network, calls, output):
    hub = "blocks.0.hub.attention"
    modules = {
        "encoder": "encoder",
        "align_backward": "propagation.backward_sweep.alignment",
        "propagation": "propagation",
        "soft_split": "split",
        "b0_pooled": "blocks.0.attention.pooling",
        "b0_focal": "blocks.0.attention",
        "b0_hub_time": f"{hub}.time",
        "b0_hub_rows": f"{hub}.rows",
        "b0_hub": hub,
        "b0_attn": "blocks.0.hub",
        "b0_ffn": "blocks.0.feed_forward",
        "soft_comp": "smooth",
    }
    blocks = {"b0_out": 0, "b1_out": 1, "last_out": network.config.blocks - 1}
    blend = joined(calls["blocks.0.feed_forward.average"])
    return {
        **{name: joined(calls[module]) for name, module in modules.items()},
        **{name: calls[f"blocks.{index}"][0][1][0] for name, index in blocks.items()},
        **flow_intermediates(calls),
        "prop_backward": torch.cat(calls["propagation.backward_sweep"][0][1][::-1]),
        "prop_forward": torch.cat(calls["propagation.forward_sweep"][0][1]),
        "b0_hub_cols": joined(calls[f"{hub}.columns"]).transpose(2, 3),
        "b0_ffn_blend": blend.unflatten(3, (49, -1)).transpose(3, 4),
        "flow_next": output.flow_next,
        "flow_prev": output.flow_prev,
        "output": output.frames,
    }


@pytest.mark.parametrize("geometry", ["240x144", "432x240", "336x336"])
@pytest.mark.parametrize("variant", ["flowlens-s", "flowlens"])
def test_every_stored_tensor_matches(variant, geometry):
    golden = Golden(variant)
    network = networks.FlowLens.load(checkpoint(variant, geometry=geometry))
    assert f"{network.config.width}x{network.config.height}" == geometry
    first, second = clips(golden, network.config.width, network.config.height)
    small, cache = geometry == "240x144", None
    for index, clip in enumerate([first, second, first] if small else [first, second]):
        with recording(network, RECORDED) as calls:
            output = network(clip, 3, cache)
        found, cache = intermediates(network, calls, output), output.cache
        prefix = f"call{index}." if small else f"{geometry}.call{index}."
        for name in golden.outputs(prefix):
            tolerance = (1e-4, 0) if name == "output" else (2e-4, 1e-4)
            golden.check(prefix + name, found[name], *tolerance)


@pytest.mark.parametrize("variant", ["flowlens-s", "flowlens"])
def test_discriminator_matches(variant):
    golden = Golden(variant)
    with torch.no_grad():
        scores = networks.Discriminator.load(checkpoint("discriminator"))(
            clips(golden, 240, 144)[0]
        )
    golden.check("discriminator", scores, 2e-4, 1e-4)
