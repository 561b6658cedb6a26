"""Pictures with known answers, and ways to score a fill."""

import cv2
import numpy as np


def texture(height, width, seed=0):
    """uint8 RGB noise with detail at every scale."""
    rng = np.random.default_rng(seed)
    picture = np.zeros((height, width, 3), np.float32)
    for cell in (2, 4, 8, 16, 32):
        noise = rng.normal(size=(height // cell + 2, width // cell + 2, 3)).astype(np.float32)
        picture += cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)
    return np.clip(128 + 20 * picture, 0, 255).astype(np.uint8)


def shifted(picture, dx, dy):
    """result[y, x] = picture[y + dy, x + dx]."""
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    matrix = np.float32([[1, 0, dx], [0, 1, dy]])
    return cv2.warpAffine(picture, matrix, picture.shape[1::-1], None, flags, cv2.BORDER_REFLECT)


def psnr(truth, image, where):
    error = truth[where].astype(float) - image[where]
    return 10 * np.log10(255**2 / max(np.mean(error**2), 1e-9))


def gain(truth, image, hole, where=None):
    """dB over OpenCV's single-picture inpainting of the same hole."""
    where = hole if where is None else where
    baseline = cv2.inpaint(truth, hole.astype(np.uint8), 3, cv2.INPAINT_TELEA)
    return psnr(truth, image, where) - psnr(truth, baseline, where)
