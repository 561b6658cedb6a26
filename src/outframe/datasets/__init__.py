"""Folders of footage for training and evaluation. docs/training.md lists the layouts."""

from outframe.datasets.footage import Footage
from outframe.datasets.layouts import Dataset, Split, open_dataset

__all__ = ["Dataset", "Footage", "Split", "open_dataset"]
