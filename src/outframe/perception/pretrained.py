"""Transformers models as plain callables."""

from pathlib import Path
from typing import Any

import torch
import transformers

from outframe.common.arrays import Array, Image
from outframe.networks.pretrained import load_model, loading
from outframe.networks.runtime import best_device
from outframe.perception.detections import Found, Graded

_WEAK = 0.5  # times the least score, above which a detection may carry an object on


class _Pretrained:
    def __init__(self, kind: Any, role: str, name: str | Path, device: str | None) -> None:
        self._device = best_device(device)
        model = load_model(kind, role, name)
        with loading(role, name):
            processor: Any = transformers.AutoImageProcessor
            self._processor = processor.from_pretrained(name, trust_remote_code=False)
        self._model = model.to(self._device).eval()
        self.labels: dict[int, str] = model.config.id2label

    @torch.inference_mode()
    def _outputs(self, image: Image) -> Any:
        inputs = self._processor(image, return_tensors="pt", input_data_format="channels_last")
        return self._model(**inputs.to(self._device, self._model.dtype))


class PretrainedDetector(_Pretrained):
    def __init__(self, name: str | Path, device: str | None, min_score: float) -> None:
        super().__init__(transformers.AutoModelForObjectDetection, "detector", name, device)
        self._min_score = min_score

    def __call__(self, image: Image) -> list[Found]:
        return self.graded(image).sure

    def graded(self, image: Image) -> Graded:
        (found,) = self._processor.post_process_object_detection(
            self._outputs(image), _WEAK * self._min_score, target_sizes=[image.shape[:2]]
        )
        labels = [self.labels[number] for number in found["labels"].tolist()]
        every = list(zip(found["boxes"].tolist(), labels, found["scores"].tolist(), strict=True))
        sure = [it for it in every if it[2] > self._min_score]
        return Graded(sure, [it for it in every if it[2] <= self._min_score])


class PretrainedSegmenter(_Pretrained):
    def __init__(self, name: str | Path, device: str | None) -> None:
        super().__init__(transformers.AutoModelForSemanticSegmentation, "segmenter", name, device)

    def __call__(self, image: Image) -> Array:
        (classes,) = self._processor.post_process_semantic_segmentation(
            self._outputs(image), target_sizes=[image.shape[:2]]
        )
        numbers: Array = classes.cpu().numpy()
        return numbers
