"""The engines that fill a hole, each behind one interface."""

from os import PathLike

from outframe.engines.base import Canvas, Engine, Excerpt, Stream
from outframe.errors import InputError

__all__ = ["Canvas", "Engine", "Excerpt", "Stream", "open_engine"]


def open_engine(name: str, weights: str | PathLike[str] | None, device: str | None) -> Engine:
    """The engine of this name, refusing options that it would ignore."""
    if name != "recall":
        raise InputError(f"There is no engine named {name!r}. Choose recall.")
    if weights is not None:
        raise InputError("The recall engine takes no weights. Leave them out.")
    if device not in (None, "cpu"):
        raise InputError(f"The recall engine runs on the CPU, not on {device!r}. Leave that out.")
    from outframe.engines.recall import Recall

    return Recall()
