"""The engines that run published networks. They need the `networks` extra."""

import re
from os import PathLike
from pathlib import Path

import outframe.networks as networks  # first, as it says how to install what is missing
from outframe.common.errors import InputError
from outframe.engines.base import Engine
from outframe.engines.learned.fgt.engine import FGTEngine
from outframe.engines.learned.flowlens import FlowLensEngine

__all__ = ["FGTEngine", "FlowLensEngine", "open_network"]


def open_network(name: str, weights: str | PathLike[str] | None, device: str | None) -> Engine:
    """One of `outframe.engines.NAMES` other than recall."""
    is_fgt = name.startswith("fgt")
    if weights is None:
        source = (networks.FGT if is_fgt else networks.FlowLens).source
        raise InputError(f"The {name} engine needs a checkpoint, given as its weights. {source}")
    if is_fgt:
        return FGTEngine(weights, device, mode="removal" if name == "fgt" else "watermark")
    # A folder may hold both variants. A file says by itself which one it is.
    small = name.startswith("flowlens-s")
    found = networks.FlowLens.search(Path(weights))
    named = [
        file for file in found if bool(re.search(r"(?i)lens[-_]s(?![a-z])", file.name)) == small
    ]
    return FlowLensEngine(
        named[0] if len(named) == 1 else weights, device, flips=name.endswith("+")
    )
