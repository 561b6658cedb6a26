"""Transformers models as plain callables."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from outframe.arrays import Array, Image
from outframe.errors import InputError
from outframe.networks.runtime import best_device


class _Pretrained:
    def __init__(self, kind: Any, role: str, name: str | Path, device: str | None) -> None:
        self._device = best_device(device)
        cure = f"Give a {role}'s name on the Hugging Face hub, or the folder it was saved in."
        try:
            with _quietly():
                model, loading = kind.from_pretrained(
                    name, trust_remote_code=False, output_loading_info=True
                )
                processor: Any = transformers.AutoImageProcessor
                self._processor = processor.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"Cannot load the {role} {name}: {cause} {cure}") from error
        # Transformers gives missing layers random weights, as in a classifier named by mistake.
        if missing := sorted(loading["missing_keys"]):
            raise InputError(f"{name} is no trained {role}: it lacks {missing[0]}. {cure}")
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

    def __call__(self, image: Image) -> list[tuple[list[float], str, float]]:
        (found,) = self._processor.post_process_object_detection(
            self._outputs(image), self._min_score, target_sizes=[image.shape[:2]]
        )
        labels = [self.labels[number] for number in found["labels"].tolist()]
        return list(zip(found["boxes"].tolist(), labels, found["scores"].tolist(), strict=True))


class PretrainedSegmenter(_Pretrained):
    def __init__(self, name: str | Path, device: str | None) -> None:
        super().__init__(transformers.AutoModelForSemanticSegmentation, "segmenter", name, device)

    def __call__(self, image: Image) -> Array:
        (classes,) = self._processor.post_process_semantic_segmentation(
            self._outputs(image), target_sizes=[image.shape[:2]]
        )
        numbers: Array = classes.cpu().numpy()
        return numbers


@contextmanager
def _quietly() -> Iterator[None]:
    """Without the loading report, which lists harmless spare keys. Missing ones are refused."""
    logging: Any = transformers.logging
    level = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(level)
