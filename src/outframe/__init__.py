"""Fill in the part of a video that the camera did not see."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from outframe.common.errors import CalibrationError, InputError, OutframeError, OutputError

if TYPE_CHECKING:
    from outframe.cameras import Camera
    from outframe.expansion import Expander, expand
    from outframe.inpainting import inpaint
    from outframe.rig import Rig
    from outframe.view import Origin, View

__all__ = [
    "CalibrationError",
    "Camera",
    "Expander",
    "InputError",
    "Origin",
    "OutframeError",
    "OutputError",
    "Rig",
    "View",
    "expand",
    "inpaint",
]

# Imported on first use, so that the command starts without loading NumPy, OpenCV or Numba.
_HOMES = {
    "Camera": "cameras",
    "Expander": "expansion",
    "Origin": "view",
    "Rig": "rig",
    "View": "view",
    "expand": "expansion",
    "inpaint": "inpainting",
}


def __getattr__(name: str) -> Any:
    if name == "networks":  # not in __all__, as it needs an extra
        return import_module("outframe.networks")
    if name not in _HOMES:
        raise AttributeError(f"module 'outframe' has no attribute {name!r}")
    return getattr(import_module(f"outframe.{_HOMES[name]}"), name)
