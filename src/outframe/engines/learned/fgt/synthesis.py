"""Inventing what propagation left, with the flow-guided transformer."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from outframe.common.arrays import Floats, Mask
from outframe.engines.learned.protocols import fgt_windows
from outframe.engines.learned.resizing import WHITE
from outframe.networks.fgt.model import FGT, Encoded, normalise_flows
from outframe.networks.regions import boxes_over
from outframe.networks.runtime import Placed

_BYTES = 1500  # of working memory for each pixel, in the encoders or the decoder


def synthesise(
    fgt: Placed[FGT],
    pictures: Sequence[Floats],
    holes: Sequence[Mask],
    flows: Sequence[Floats],
    wanted: range,
    *,
    truncate: bool = False,
) -> Iterator[Floats]:
    """The wanted pictures with their holes filled. `flows` holds a forward flow for each frame."""

    def encode(indices: Sequence[int]) -> Iterator[Encoded]:
        planes = [[pictures[i] for i in indices], [flows[i] for i in indices]]
        planes.append([holes[i][..., None] for i in indices])
        frame, flow, hole = (fgt.tensor(np.stack(it)).permute(0, 3, 1, 2)[None] for it in planes)
        seen = (frame * (2 / WHITE) - 1) * (1 - hole)
        parts = fgt.network.encode(seen, normalise_flows(flow), hole)
        # Copies, or a reference frame would keep its whole batch alive.
        return (Encoded(*(part[:, i, None].clone() for part in parts)) for i in range(len(indices)))

    def decode(indices: Sequence[int], maps: Tensor) -> Floats:
        boxes = boxes_over(np.logical_or.reduce([holes[i] for i in indices]))
        decoded = (fgt.network.decoder(maps, boxes) + 1) * (WHITE / 2)
        frames: Floats = decoded.permute(0, 2, 3, 1).cpu().numpy()
        return np.floor(frames) if truncate else frames

    frame_bytes = _BYTES * holes[0].size
    windows = list(fgt_windows(len(pictures)))
    encoded: dict[int, Encoded] = {}
    results: dict[int, Floats] = {}
    for index in wanted:
        while windows and windows[0].local[0] <= index:
            local, references = windows.pop(0)
            if not (needed := [i for i in local if i in wanted and holes[i].any()]):
                continue
            # The network ignores the frames' order, so those to decode can come first.
            order = needed + [i for i in local + references if i not in needed]
            with fgt.running() as network:
                encoded = {i: encoded[i] for i in order if i in encoded}
                for batch in fgt.batches([i for i in order if i not in encoded], frame_bytes):
                    encoded.update(zip(batch, encode(batch), strict=True))
                parts = zip(*(encoded[i] for i in order), strict=True)
                clip = Encoded(*(torch.cat(part, 1) for part in parts))
                maps = network.complete(clip, slice(len(needed)))[0]
                batches = fgt.batches(needed, frame_bytes)
                for batch, some in zip(batches, torch.split(maps, len(batches[0])), strict=True):
                    for i, result in zip(batch, decode(batch, some), strict=True):
                        results[i] = (results.get(i, result) + result) / 2
        picture = np.where(holes[index][..., None], results.pop(index, 0), pictures[index])
        yield np.floor(picture) if truncate else picture
