"""Training the networks. It needs the `train` extra, and docs/training.md is its manual."""

from importlib.util import find_spec

from outframe.errors import OutframeError

if missing := [
    name for name in ("torch", "accelerate", "skimage", "tensorboard") if not find_spec(name)
]:
    raise OutframeError(
        f"Training needs {', '.join(missing)}, which this Python lacks. "
        'In the outframe folder, run: pip install ".[train]"'
    )

from outframe.training.recipes import Recipe, read_settings
from outframe.training.setup import train
from outframe.training.trainer import Report

__all__ = ["Recipe", "Report", "read_settings", "train"]
