"""Where a network runs, and in what precision."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Generic, Literal, TypeVar, get_args

import torch
from torch import Tensor, nn

from outframe.common.arrays import Array
from outframe.common.errors import InputError
from outframe.networks.checkpoints import Network

N = TypeVar("N", bound=Network)
T = TypeVar("T")
Precision = Literal["auto", "float32", "half"]
# Runs a network on a fixed input. Its result is scaled so that an error of 1 is just acceptable.
Probe = Callable[[N, torch.device], Tensor]

_LARGEST_BATCH = 16
_BATCH_MEMORY = 1 / 8  # of the device's, which others may share


@dataclass(frozen=True)
class Placed(Generic[N]):
    """A network that is ready to run on a device, and that is never modified again."""

    network: N
    device: torch.device
    dtype: torch.dtype

    @contextmanager
    def running(self) -> Iterator[N]:
        """The mode is the thread's, so a generator must leave it before it yields."""
        half = self.dtype != torch.float32
        with torch.no_grad(), torch.autocast(self.device.type, self.dtype if half else None, half):
            yield self.network

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device, torch.float32)

    def batches(self, items: Sequence[T], item_bytes: int) -> list[Sequence[T]]:
        """Runs of items to work on together, each of which takes so much working memory."""
        size = batch_size(self.device, item_bytes)
        return [items[start : start + size] for start in range(0, len(items), size)]


def batch_size(device: torch.device, item_bytes: int) -> int:
    """A CUDA device idles between small launches. A CPU is best with what fits its cache."""
    if device.type != "cuda":
        return 1
    memory: int = torch.cuda.get_device_properties(device).total_memory
    return min(max(int(memory * _BATCH_MEMORY) // item_bytes, 1), _LARGEST_BATCH)


def best_device(name: str | None = None) -> torch.device:
    """The device of this name, or else the first there is of CUDA, Apple's MPS and the CPU."""
    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cuda"] * bool(present) + present + ["mps"] * torch.backends.mps.is_available()
    present.append("cpu")
    if name is not None and name not in present:
        raise InputError(f"PyTorch finds no device {name!r} here. Choose {' or '.join(present)}.")
    return torch.device(name or present[0])


def half_type(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that this device computes faster than float32, if any."""
    if device.type != "cpu":
        return torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None


def place(network: N, device: torch.device, precision: Precision, probe: Probe[N]) -> Placed[N]:
    """Move a network. With "auto", it runs in half precision if that passes the probe."""
    if precision not in get_args(Precision):
        raise InputError(f"The precision is {precision!r}. Choose auto, float32 or half.")
    network.requires_grad_(False).to(device)
    exact, dtype = Placed(network, device, torch.float32), half_type(device)
    if dtype is None or precision == "float32":
        return _with_weights_cast(exact)
    fast = Placed(network, device, dtype)
    if precision == "auto":
        with exact.running():
            expected = probe(network, device)
        with fast.running():
            error = (probe(network, device) - expected).square().mean()
        fast = fast if error <= 1 else exact  # overflow gives NaN, which fails too
    return _with_weights_cast(fast)


def load_placed(
    kind: type[N],
    path: str | PathLike[str],
    device: torch.device,
    precision: Precision,
    probe: Probe[N],
) -> Placed[N]:
    """Like `place`, from a checkpoint. Engines that open the same file share one network."""
    file = kind.find(path)
    status = file.stat()
    identity = status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns
    return _load_placed(kind, file, identity, device, precision, probe)  # type: ignore[arg-type]


@lru_cache(maxsize=3)  # what one engine needs at most
def _load_placed(
    kind: type[N],
    file: Path,
    _identity: object,
    device: torch.device,
    precision: Precision,
    probe: Probe[N],
) -> Placed[N]:
    return place(kind.load(file), device, precision, probe)


def _with_weights_cast(placed: Placed[N]) -> Placed[N]:
    """Do once what autocast and the convolutions would otherwise do in every call."""
    for layer in placed.network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear):
            layer.to(dtype=placed.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return placed
