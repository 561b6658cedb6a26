"""The parts of SAM 2.1, driven one step at a time and at any input size.

Transformers' own video session keeps every frame's results and works only at 1024 pixels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
import transformers
from torch import Tensor
from torch.nn import functional
from transformers.models.sam2_video.modeling_sam2_video import get_1d_sine_pe

from outframe.common.arrays import Floats, Image, Mask
from outframe.networks.pretrained import load_model
from outframe.networks.runtime import best_device, half_type

_ATTENTION = "outframe"
_MEAN, _DEVIATION = 255 * np.array([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)], np.float32)
# x and y from 0 to 1, and a label: 0 outside, 1 inside, 2 and 3 the corners of a box.
Point = tuple[float, float, int]


@dataclass(frozen=True)
class Embedding:
    """A picture's features, at strides of 4 and 8 (`fine`) and of 16."""

    fine: list[Tensor]
    coarse: Tensor


@dataclass(frozen=True)
class Proposal:
    """A mask as logits at a quarter of the input's size, and the model's guess of its IoU."""

    logits: Floats
    quality: float
    present: bool
    token: Tensor


@dataclass(frozen=True)
class Appearance:
    """What an object looked like in one frame."""

    features: Tensor
    pointer: Tensor


class Sam:
    def __init__(self, name: str | Path, device: str | None) -> None:
        self._device = best_device(device)
        self._half = _fast_type(self._device)
        transformers.AttentionInterface.register(_ATTENTION, _attend)
        kind = transformers.Sam2VideoModel
        model = load_model(kind, "SAM 2.1 model", name, attn_implementation=_ATTENTION)
        self._model = model.to(self._device, torch.float32).eval().requires_grad_(False)
        for part in (model.vision_encoder, model.memory_attention, model.memory_encoder):
            for weights in part.parameters():  # buffers hold frequencies, which need all bits
                weights.data = weights.data.to(self._half)
        self.full_side: int = model.config.image_size
        # 448 pixels are two attention windows of the encoder, and cost an eighth of the full size.
        self.tracking_side = 448 if self._device.type == "cpu" else self.full_side

    @torch.inference_mode()
    def embed(self, picture: Image, side: int) -> Embedding:
        """Encode a uint8 picture, stretched to a square whose side is a multiple of 32."""
        shrinks = side**2 < picture.shape[0] * picture.shape[1] / 2
        method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
        pixels = (cv2.resize(picture, (side, side), interpolation=method) - _MEAN) / _DEVIATION
        batch = torch.from_numpy(pixels)[None].permute(0, 3, 1, 2).to(self._device, self._half)
        first, second, coarse = self._model.vision_encoder(batch).fpn_hidden_states
        decoder = self._model.mask_decoder
        return Embedding([decoder.conv_s0(first.float()), decoder.conv_s1(second.float())], coarse)

    @torch.inference_mode()
    def propose(self, embedding: Embedding, points: Sequence[Point]) -> list[Proposal]:
        """Three masks for one point, which is ambiguous, the best rated first; one for several."""
        unaided = embedding.coarse.float() + self._model.no_memory_embedding.view(1, -1, 1, 1)
        return self._decode(embedding, unaided, points)

    @torch.inference_mode()
    def recall(
        self, embedding: Embedding, anchor: Appearance, recent: Sequence[Appearance]
    ) -> Proposal:
        """The mask of the object of a prompted frame and of the latest frames, newest first."""
        return self._decode(embedding, self._attended(embedding.coarse, anchor, recent))[0]

    @torch.inference_mode()
    def memorise(self, embedding: Embedding, proposal: Proposal) -> Appearance:
        model, config = self._model, self._model.config
        side = 16 * embedding.coarse.shape[-1]
        logits = cv2.resize(proposal.logits, (side, side))
        mask = torch.from_numpy(logits)[None, None].to(self._device)
        scaled = mask.sigmoid() * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc
        features, _ = model.memory_encoder(embedding.coarse, scaled.to(self._half))
        is_seen = proposal.present
        pointer = model.object_pointer_proj(proposal.token) if is_seen else model.no_object_pointer
        return Appearance(features[0].flatten(1).T, pointer.view(-1, model.mem_dim).to(self._half))

    @torch.inference_mode()
    def memorise_mask(self, embedding: Embedding, mask: Mask) -> Appearance:
        """Remember a mask of any size that did not come from this embedding."""
        side = 16 * embedding.coarse.shape[-1]
        cover = cv2.resize(mask.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)
        hint = self._model.mask_downsample(torch.from_numpy(cover)[None, None].to(self._device))
        dense = self._model.prompt_encoder.mask_embed(hint)
        proposals = self._decode(embedding, embedding.coarse.float(), dense=dense)
        return self.memorise(embedding, replace(proposals[0], logits=20 * cover - 10))

    def _decode(
        self,
        embedding: Embedding,
        features: Tensor,
        points: Sequence[Point] = (),
        dense: Tensor | None = None,
    ) -> list[Proposal]:
        model, side = self._model, features.shape[-1]
        given = torch.tensor([[points or [(0, 0, -1)]]], dtype=torch.float32, device=self._device)
        sparse, no_mask = model.prompt_encoder(
            given[..., :2] * model.image_size - 0.5, given[..., 2].int(), None, None
        )
        places = model.shared_image_embedding((self._grid(side) + 0.5) / side)
        masks, qualities, tokens, presence = model.mask_decoder(
            image_embeddings=features,
            image_positional_embeddings=places.permute(2, 0, 1)[None],
            sparse_prompt_embeddings=sparse,
            dense_prompt_embeddings=no_mask[..., :1, :1] if dense is None else dense,
            multimask_output=len(points) <= 1,
            high_resolution_features=embedding.fine,
        )
        proposals = [
            Proposal(mask.cpu().numpy(), float(quality), bool(presence > 0), token)
            for mask, quality, token in zip(masks[0, 0], qualities[0, 0], tokens[0, 0], strict=True)
        ]
        return sorted(proposals, key=lambda each: -each.quality)

    def _attended(self, coarse: Tensor, anchor: Appearance, recent: Sequence[Appearance]) -> Tensor:
        """A frame's features after attention to the memories, which have the frame's size."""
        model, attention = self._model, self._model.memory_attention

        def sines(channels: int) -> Tensor:
            encode = model.memory_encoder.position_encoding.build_sine_position_embedding
            shape = coarse.shape, self._device, torch.float32
            table: Tensor = encode(*shape, channels // 2, True, 2 * np.pi)
            return table[0].flatten(1).T

        memories, spatial = [anchor, *recent], sines(model.mem_dim)
        slots = range(-1, len(recent))  # the last slot is for frames with prompts
        ages = torch.tensor([1.0 if slot < 0 else (slot + 1) / 15 for slot in slots])
        times = model.temporal_positional_encoding_projection_layer(
            get_1d_sine_pe(ages.to(self._device), model.hidden_dim)  # type: ignore[no-untyped-call]
        ).repeat_interleave(len(anchor.pointer), 0)
        keys = torch.cat([m.features for m in memories] + [m.pointer for m in memories])
        places = [spatial + model.memory_temporal_positional_encoding[slot, 0] for slot in slots]
        key_places = torch.cat([*places, times]).to(self._half)
        queries = (coarse[0].flatten(1).T + 0.1 * sines(model.hidden_dim)).to(self._half)
        queries = queries[None, None]
        turns = attention.rotary_emb(queries, self._grid(coarse.shape[-1]).flatten(0, 1))
        for layer in attention.layers:
            queries = layer(queries, keys[None, None], key_places[None, None], turns, len(times))
        recalled: Tensor = attention.layer_norm(queries)[0, 0].T.reshape(coarse.shape)
        return recalled.float()

    def _grid(self, side: int) -> Tensor:
        """(side, side, 2): x and y of each cell."""
        steps = torch.arange(side, device=self._device)
        return torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1)


def _fast_type(device: torch.device) -> torch.dtype:
    """SAM 2.1 was trained in bfloat16, so that needs no probe. float16 could overflow."""
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.bfloat16
    return torch.bfloat16 if half_type(device) == torch.bfloat16 else torch.float32


def _attend(
    _module: object, query: Tensor, key: Tensor, value: Tensor, *, scaling: float, **_: Any
) -> tuple[Tensor, None]:
    """On a CPU, plain products in bfloat16 take a third of the time of the fused kernel."""
    if query.is_cpu and query.dtype == torch.bfloat16:
        key, value = key.contiguous().mT, value.contiguous()
        parts = torch.split(query * scaling, 256, 2)  # so that the weights stay in the cache
        result = torch.cat([(part @ key).softmax(-1) @ value for part in parts], 2)
    else:
        result = functional.scaled_dot_product_attention(query, key, value, scale=scaling)
    return result.transpose(1, 2).contiguous(), None
