"""Reading the authors' FlowLens checkpoints."""

import re

from outframe.networks.checkpoints import State, count_of, renamed
from outframe.networks.flow import maskflownet, spynet
from outframe.networks.flowlens.config import FlowLensConfig
from outframe.networks.patches import PATCH, channels_innermost
from outframe.networks.stem import encoder_renames

_CONSTANTS = r"update_MFN\.(mean|std)|.*valid_ind_rolled"
_RENAMES = [
    *encoder_renames("encoder"),
    (r"^decoder\.0\.conv", "decoder.coarse.0"),
    (r"^decoder\.2", "decoder.coarse.1"),
    (r"^decoder\.4\.conv", "decoder.fine.0"),
    (r"^decoder\.6", "decoder.fine.1"),
    (r"^update_MFN", "flow"),
    *spynet.RENAMES,
    *maskflownet.RENAMES,
    (r"^feat_prop_module", "propagation"),
    (r"backbone\.(\w+)\.0", r"\1sweep.refine.0"),
    (r"backbone\.(\w+)\.2", r"\1sweep.refine.1"),
    (r"deform_align\.(\w+)\.(weight|bias)", r"\1sweep.alignment.deformed.\2"),
    (r"deform_align\.(\w+)", r"\1sweep.alignment"),
    *((rf"conv_offset\.{2 * index}", f"offsets.{index}") for index in range(4)),
    (r"^ss\.embedding", "split"),
    (r"^sc\.embedding", "composite"),
    (r"^sc\.bias_conv", "smooth"),
    (r"^transformer", "blocks"),
    (r"norm1", "attention_norm"),
    (r"norm2", "feed_forward_norm"),
    (r"attn\.f_k", "hub.key"),
    (r"attn\.f_v", "hub.value"),
    (r"attn\.fusion_proj", "hub.fusion"),
    (r"attn\.cm_proj_t", "hub.attention.time.output"),
    (r"attn\.cs_proj", "hub.attention.merge"),
    (r"attn\.cs_att\.0", "hub.attention.columns"),
    (r"attn\.cs_att\.1", "hub.attention.rows"),
    (r"get_v", "position"),
    (r"(columns|rows)\.pool_layers\.0", r"\1.pooling"),
    (r"pool_layers\.0", "attention.pooling"),
    (r"attn\.proj", "attention.output"),
    (r"mlp\.conv1\.0", "feed_forward.expand"),
    (r"mlp\.mix_conv\.conv_3", "feed_forward.mix.narrow"),
    (r"mlp\.mix_conv\.conv_5", "feed_forward.mix.wide"),
    (r"mlp\.conv2\.1", "feed_forward.reduce"),
]


def convert(state: State) -> tuple[FlowLensConfig, State]:
    config = FlowLensConfig.for_grid(
        rows=state["transformer.0.attn.cs_att.0.pool_layers.0.weight"].shape[1],
        columns=state["transformer.0.attn.cs_att.1.pool_layers.0.weight"].shape[1],
        channels=len(state["encoder.layers.16.weight"]),
        token_width=len(state["ss.embedding.weight"]),
        blocks=count_of(state, r"transformer\.\d+\.norm1\.weight"),
        flow_network="maskflownet" if count_of(state, ".*maskflownetS.*") else "spynet",
    )
    learned = {key: value for key, value in state.items() if not re.fullmatch(_CONSTANTS, key)}
    ours = {}
    for key, value in renamed(learned, _RENAMES).items():
        if "attn.qkv" in key:
            ours[key.replace("attn.qkv", "attention.query")] = value[: len(value) // 3]
            key, value = key.replace("attn.qkv", "attention.key_value"), value[len(value) // 3 :]
        elif re.search(r"^composite\.|\.expand\.|\.mix\.", key):
            value = channels_innermost(value)
        elif key.endswith("reduce.weight"):
            value = channels_innermost(value, 1)
        elif key.endswith("columns.position.weight"):
            value = value.transpose(2, 3)
        elif key.endswith("shifted.bias"):
            value = value.flatten()
        elif key == "split.weight":
            value = value.reshape(len(value), -1, PATCH, PATCH)
        ours[key] = value
    return config, ours
