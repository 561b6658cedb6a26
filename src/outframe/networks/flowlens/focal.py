"""Focal attention: each window sees itself, a ring round it, and pooled windows, in all frames."""

import math
from collections import Counter
from itertools import product

import torch
from torch import Tensor, nn

from outframe.networks.flowlens.config import WINDOWS
from outframe.networks.layers import Linear, attend, cpu_inference, from_windows, to_windows

HEADS = 4


class TokenPooling(nn.Linear):
    """A learned sum of (..., n, D) tokens that all channels share."""

    def __init__(self, count: int) -> None:
        super().__init__(count, 1)

    def forward(self, tokens: Tensor) -> Tensor:
        return (self.weight @ tokens)[..., 0, :] + self.bias


class FocalWindows(nn.Module):
    """Attention with the focal pattern, to keys and values that a subclass supplies."""

    sources: Tensor
    log_counts: Tensor

    def __init__(self, width: int, window: tuple[int, int]) -> None:
        super().__init__()
        self.window = window
        self.pooling = TokenPooling(window[0] * window[1])
        self.output = Linear(width, width)
        sources, log_counts = _sources(*window)
        self.register_buffer("sources", torch.tensor(sources, device="cpu"), persistent=False)
        self.register_buffer("log_counts", torch.tensor(log_counts, device="cpu"), persistent=False)

    def pooled(self, tokens: Tensor) -> Tensor:
        """One token for each window of each frame."""
        pooled: Tensor = self.pooling(to_windows(tokens, *self.window).transpose(1, 2))
        return pooled

    def read(self, queries: Tensor, keys_values: Tensor, pooled_keys_values: Tensor) -> Tensor:
        batch, frames, height, width = keys_values.shape[:4]
        bank = torch.cat([keys_values.flatten(2, 3), pooled_keys_values], 2)
        starts = torch.arange(frames, device=bank.device)[:, None] * bank.shape[2]
        sources = (self.sources[:, None] + starts).flatten(1)
        biases = self.log_counts.repeat(1, frames).to(queries.dtype)
        bank, windows = bank.flatten(1, 2), to_windows(queries, *self.window).flatten(2, 3)

        attended = []
        step = 1 if cpu_inference(queries) else WINDOWS**2  # one window's keys fit the cache
        for start in range(0, WINDOWS**2, step):
            some = slice(start, start + step)
            gathered = bank.flatten(0, 1).index_select(0, _for_batch(sources[some], bank))
            keys, values = gathered.view(batch, step, sources.shape[1], -1).chunk(2, 3)
            bias = biases[some].repeat(batch, 1)[:, None, None]
            attended.append(attend(windows[:, some], keys, values, HEADS, bias))
        joined = from_windows(torch.cat(attended, 1), *self.window, height, width)
        output: Tensor = self.output(joined)
        return output


class FocalAttention(FocalWindows):
    def __init__(self, width: int, window: tuple[int, int]) -> None:
        super().__init__(width, window)
        self.query = Linear(width, width)
        self.key_value = Linear(width, 2 * width)

    def forward(self, tokens: Tensor, queries: Tensor, keys_values: Tensor) -> Tensor:
        """Takes the tokens with their projections, which the hub reads too.

        The queries may be those of only some frames.
        """
        return self.read(queries, keys_values, self.key_value(self.pooled(tokens)))


def _for_batch(sources: Tensor, bank: Tensor) -> Tensor:
    starts = torch.arange(len(bank), device=bank.device)[:, None] * bank.shape[1]
    return (starts + sources.flatten()).flatten()


def _sources(rows: int, columns: int) -> tuple[list[list[int]], list[list[float]]]:
    """For each window, its keys among a frame's tokens and pooled windows, and their weights.

    As in the released model, the ring wraps round the picture, and a token that two of its four
    shifts reach counts twice. Adding the logarithm of that count to the logit does the same.
    """
    height, width = WINDOWS * rows, WINDOWS * columns
    reach_y, reach_x = rows // 2, columns // 2
    own = list(product(range(rows), range(columns)))
    shifts = product((reach_y, -reach_y), (reach_x, -reach_x))
    counts = Counter((y + dy, x + dx) for dy, dx in shifts for y, x in own)
    near = {**counts, **dict.fromkeys(own, 1)}
    windows = list(product(range(WINDOWS), repeat=2))
    sources, log_counts = [], []
    for m, n in windows:
        tokens = [(m * rows + y) % height * width + (n * columns + x) % width for y, x in near]
        sources.append(tokens + [height * width + index for index in range(len(windows))])
        in_reach = [abs(i - m) <= reach_y and abs(j - n) <= reach_x for i, j in windows]
        pooled = [0.0 if seen else -math.inf for seen in in_reach]
        log_counts.append([*map(math.log, near.values()), *pooled])
    return sources, log_counts
