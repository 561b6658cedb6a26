"""The engines that fill a hole, each behind one interface."""

from os import PathLike
from typing import Protocol

from outframe.arrays import Doubles, Image, Mask
from outframe.cameras import Camera
from outframe.errors import InputError
from outframe.view import View


class LiveEngine(Protocol):
    """Fills one fixed hole, a frame at a time, with no look-ahead."""

    def step(self, canvas: Image, time: float, pose: Doubles | None) -> View:
        """Fill `canvas`, which becomes the view's image. Its hole holds anything."""

    def reset(self) -> None:
        """Forget all earlier frames."""


def check_choice(engine: str, weights: str | PathLike[str] | None, device: str | None) -> None:
    """Refuse an engine that does not exist, or options that it would ignore."""
    if engine != "recall":
        raise InputError(f"There is no engine named {engine!r}. Choose recall.")
    if weights is not None:
        raise InputError("The recall engine takes no weights. Leave them out.")
    if device not in (None, "cpu"):
        raise InputError(
            f"The recall engine runs on the CPU, not on {device!r}. Leave the device out."
        )


def live_engine(camera: Camera, hole: Mask, *, max_age: float, calibrated: bool) -> LiveEngine:
    from outframe.engines.recall.live import LiveRecall

    return LiveRecall(camera, hole, max_age=max_age, calibrated=calibrated)
