"""Small lossless clips."""

import cv2
import numpy as np


def pan(seed=0, count=6, size=(96, 72)):
    width, height = size
    noise = np.random.default_rng(seed).integers(20, 236, (height // 4, width // 2, 3), np.uint8)
    world = cv2.resize(noise, (width * 2, height), interpolation=cv2.INTER_CUBIC)
    return [world[:, 3 * index : 3 * index + width].copy() for index in range(count)]


def save(folder, frames):
    folder.mkdir(parents=True)
    for index, frame in enumerate(frames):
        cv2.imwrite(str(folder / f"{index}.png"), frame[..., ::-1] if frame.ndim == 3 else frame)
    return folder


def box_mask(size=(96, 72), left=30):
    mask = np.zeros(size[::-1], np.uint8)
    mask[20:44, left : left + 16] = 255
    return mask
