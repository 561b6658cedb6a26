"""Train a small CamVid segmenter on a CPU, and save it as a Transformers folder.

    python benchmarks/train_segmenter.py CAMVID -o FOLDER

CAMVID holds `train/` and `train_labels/`. The model is UperNet on an ImageNet ResNet-18. It sees
only whole, real pictures: no mask and no engine's output, so that it favours no way of filling.
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from transformers import (
    SegformerImageProcessor,
    TimmBackboneConfig,
    UperNetConfig,
    UperNetForSemanticSegmentation,
)

CLASSES = "sky building pole road pavement tree sign fence car pedestrian cyclist".split()  # noqa: SIM905
VOID = len(CLASSES)
CROP, BATCH = 192, 8
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def build() -> UperNetForSemanticSegmentation:
    config = UperNetConfig(
        backbone_config=TimmBackboneConfig(backbone="resnet18", out_indices=[1, 2, 3, 4]),
        hidden_size=32,
        pool_scales=[1, 2],
        use_auxiliary_head=False,
        id2label=dict(enumerate(CLASSES)),
    )
    model = UperNetForSemanticSegmentation(config)
    pretrained = timm.create_model("resnet18.a1_in1k", pretrained=True, features_only=True)
    model.backbone._backbone.load_state_dict(pretrained.state_dict())
    return model


def crop(image: np.ndarray, labels: np.ndarray, rng: np.random.Generator):
    side = round(CROP * rng.uniform(0.8, 1.4))
    y, x = (rng.integers(length - side + 1) for length in labels.shape)
    window = np.s_[y : y + side, x : x + side]
    flip = rng.choice([1, -1])
    pixels = cv2.resize(image[window], (CROP, CROP))[:, ::flip] / np.float32(255)
    pixels = (pixels * np.float32(rng.uniform(0.75, 1.3))).clip(0, 1)
    classes = cv2.resize(labels[window], (CROP, CROP), interpolation=cv2.INTER_NEAREST_EXACT)
    return (pixels - MEAN) / STD, classes[:, ::flip]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("camvid", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=700)
    options = parser.parse_args()

    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    pairs = [
        (
            cv2.imread(file, cv2.IMREAD_COLOR_RGB),
            cv2.imread(options.camvid / "train_labels" / f"{file.stem}.png", cv2.IMREAD_GRAYSCALE),
        )
        for file in sorted((options.camvid / "train").iterdir())
    ]
    counts = sum(np.bincount(labels.ravel(), minlength=VOID + 1)[:VOID] for _, labels in pairs)
    weights = torch.from_numpy(1 / np.log(1.05 + counts / counts.sum())).float()

    model = build().to(memory_format=torch.channels_last).train()
    groups = [{"params": part.parameters()} for part in (model.backbone, model.decode_head)]
    optimiser = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, [1.5e-3, 6e-3], total_steps=options.steps, pct_start=0.1
    )
    for step in range(options.steps):
        crops = [crop(*pairs[index], rng) for index in rng.integers(len(pairs), size=BATCH)]
        pixels, classes = (torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))
        with torch.autocast("cpu", torch.bfloat16):
            logits = model.decode_head(model.backbone(pixels.permute(0, 3, 1, 2)).feature_maps)
        loss = torch.nn.functional.cross_entropy(
            logits.float(), classes[:, 2::4, 2::4].long(), weights, ignore_index=VOID
        )
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        if step % 20 == 0:
            print(f"step {step}: loss {loss.item():.3f}, {time.process_time():.0f} s", flush=True)

    model.to(memory_format=torch.contiguous_format).save_pretrained(options.output)
    SegformerImageProcessor(do_resize=False).save_pretrained(options.output)


if __name__ == "__main__":
    main()
