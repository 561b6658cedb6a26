"""Inventing what propagation left, with the flow-guided transformer."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from outframe.common.arrays import Floats, Mask
from outframe.engines.learned.protocols import fgt_windows
from outframe.engines.learned.resizing import WHITE
from outframe.networks.fgt.model import FGT, Encoded, normalise_flows
from outframe.networks.regions import boxes_over
from outframe.networks.runtime import Placed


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

    def encode(index: int) -> Encoded:
        stacked = np.dstack([pictures[index] * (2 / WHITE) - 1, flows[index], holes[index]])
        frame, flow, hole = fgt.tensor(stacked).permute(2, 0, 1)[None, None].tensor_split((3, 5), 2)
        return fgt.network.encode(frame * (1 - hole), normalise_flows(flow), hole)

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
                encoded = {i: encoded.get(i) or encode(i) for i in order}
                clip = Encoded(
                    *(torch.cat(parts, 1) for parts in zip(*encoded.values(), strict=True))
                )
                for i, maps in zip(
                    needed, network.complete(clip, slice(len(needed)))[0], strict=True
                ):
                    decoded = network.decoder(maps[None], boxes_over(holes[i]))[0]
                    result = (decoded.permute(1, 2, 0).cpu().numpy() + 1) * (WHITE / 2)
                    result = np.floor(result) if truncate else result
                    results[i] = (results.get(i, result) + result) / 2
        picture = np.where(holes[index][..., None], results.pop(index, 0), pictures[index])
        yield np.floor(picture) if truncate else picture
