"""Choosing a detector or segmenter by name. Loading one needs the `perception` extra."""

from pathlib import Path

from outframe.common.errors import InputError
from outframe.common.extras import require_extra
from outframe.options.records import MIN_SCORE, Detecting, Models
from outframe.perception.percepts import Detector, Perceiver, Segmenter

DETECTOR = "facebook/detr-resnet-50"
SEGMENTER = "nvidia/segformer-b0-finetuned-cityscapes-1024-1024"
_EXTRA = ("perception", "These models need", "torch", "transformers", "timm")


def load_perceiver(options: Detecting, device: str | None) -> Perceiver:
    return Perceiver(*load_models(options, device), options.max_invented)


def load_models(models: Models, device: str | None) -> tuple[Detector | None, Segmenter | None]:
    detector, segmenter = models.detector or DETECTOR, models.segmenter or SEGMENTER
    return (
        load_detector(detector, min_score=models.min_score, device=device)
        if models.detects
        else None,
        load_segmenter(segmenter, device=device) if models.segments else None,
    )


def load_detector(
    name: str | Path = DETECTOR, *, min_score: float = MIN_SCORE, device: str | None = None
) -> Detector:
    """A Transformers object detector, by its name on the Hugging Face hub or from a folder."""
    if not 0 <= min_score <= 1:
        raise InputError(f"The least score is {min_score}. Give one from 0 to 1.")
    require_extra(*_EXTRA, "stonesoup")
    from outframe.perception.pretrained import PretrainedDetector

    return PretrainedDetector(name, device, min_score)


def load_segmenter(name: str | Path = SEGMENTER, *, device: str | None = None) -> Segmenter:
    """A Transformers semantic segmenter, by its name on the Hugging Face hub or from a folder."""
    require_extra(*_EXTRA)
    from outframe.perception.pretrained import PretrainedSegmenter

    return PretrainedSegmenter(name, device)
