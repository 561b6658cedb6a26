"""The engines that fill a hole, each behind one interface."""

from os import PathLike

from outframe.common.errors import InputError
from outframe.engines.base import Canvas, Engine, Window
from outframe.engines.painters import Painter, PainterSource, open_painter
from outframe.engines.streams import Fill, Input, Result, Stream

__all__ = [
    "NAMES",
    "Canvas",
    "Engine",
    "Fill",
    "Input",
    "Painter",
    "PainterSource",
    "Result",
    "Stream",
    "Window",
    "check_engine_name",
    "open_engine",
]

NAMES = ("recall", "flowlens", "flowlens+", "flowlens-s", "flowlens-s+", "fgt", "fgt-watermark")


def check_engine_name(name: str) -> None:
    if name not in NAMES:
        raise InputError(f"There is no engine named {name!r}. Choose one of {', '.join(NAMES)}.")


def open_engine(
    name: str | Engine,
    weights: str | PathLike[str] | None,
    device: str | None,
    painter: PainterSource | None = None,
) -> Engine:
    """The engine of this name, refusing options that it would ignore. An engine is passed on."""
    if not isinstance(name, str):
        if weights is not None or device is not None:
            raise InputError("The engine already has its weights and device. Leave them out.")
        if painter is not None:
            raise InputError("An open engine takes no painter. Give the engine by name.")
        return name
    check_engine_name(name)
    if name != "recall":
        if painter is not None:
            raise InputError(f"The {name} engine takes no painter. Leave it out, or use recall.")
        from outframe.engines.learned import open_network

        return open_network(name, weights, device)
    if weights is not None:
        raise InputError("The recall engine takes no weights. Leave them out.")
    if device not in (None, "cpu"):
        raise InputError(f"The recall engine runs on the CPU, not on {device!r}. Leave that out.")
    from outframe.engines.recall import Recall

    return Recall(None if painter is None else open_painter(painter))
