"""Detecting and segmenting in the widened picture. docs/perception.md has examples."""

from outframe.perception.detections import Detection
from outframe.perception.files import perceive_any, perceive_file, perceive_live
from outframe.perception.models import load_detector, load_segmenter
from outframe.perception.percepts import Perceiver, Percept, perceive

__all__ = [
    "Detection",
    "Perceiver",
    "Percept",
    "load_detector",
    "load_segmenter",
    "perceive",
    "perceive_any",
    "perceive_file",
    "perceive_live",
]
