"""Training the networks. It needs the `train` extra, and docs/training.md is its manual."""

# ruff: noqa: E402 (the check comes before the imports that would fail)
from outframe.common.extras import require_extra

require_extra("train", "Training needs", "torch", "accelerate", "skimage", "tensorboard")

from outframe.training.recipes import Recipe, read_settings
from outframe.training.setup import train
from outframe.training.trainer import TrainingReport

__all__ = ["Recipe", "TrainingReport", "read_settings", "train"]
