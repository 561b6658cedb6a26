"""Counting a network's arithmetic."""

from collections.abc import Callable

import torch
from torch.utils.flop_counter import FlopCounterMode, sdpa_flop_count

from outframe.networks.graphs import bypassed


def warm_up(work: Callable[[], object]) -> int:
    """Do a network's work until its time is steady, and return the operations of one run."""
    count = count_flops(work)
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        work()  # which captures the graphs
    return count


def count_flops(work: Callable[[], object]) -> int:
    """Operations in convolutions, matrix products and attention. A multiply-add counts as two."""
    # PyTorch's table has the attention kernels of GPUs only.
    on_cpu = {torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: _attention}
    with bypassed(), FlopCounterMode(display=False, custom_mapping=on_cpu) as counter:
        work()
    return int(counter.get_total_flops())


def _attention(
    query: torch.Size, key: torch.Size, value: torch.Size, *_: object, **__: object
) -> int:
    return int(sdpa_flop_count(query, key, value))  # type: ignore[no-untyped-call]
