"""Small synthetic footage in which every object's mask is known."""

import cv2
import numpy as np

from outframe.media import open_clip

WIDTH, HEIGHT = 320, 180


def texture(seed, width=WIDTH, colour=(150, 150, 150)):
    rng = np.random.default_rng(seed)
    grain = sum(cv2.GaussianBlur(rng.normal(0, 22 * s, (HEIGHT, width)), (0, 0), s) for s in (1, 4))
    return np.clip(np.add(colour, grain[..., None]), 0, 255).astype(np.uint8)


def ellipse(x, y, across, down=None):
    canvas = np.zeros((HEIGHT, WIDTH), np.uint8)
    return cv2.ellipse(canvas, (x, y), (across, down or across), 0, 0, 360, 1, cv2.FILLED) > 0


def rectangle(left, top, right, bottom):
    mask = np.zeros((HEIGHT, WIDTH), bool)
    mask[top:bottom, left:right] = True
    return mask


def painted(background, *layers):
    picture = background.copy()
    for mask, colour in layers:
        picture[mask] = colour
    return picture


def save(folder, pictures):
    folder.mkdir()
    for index, picture in enumerate(pictures):
        pixels = picture * np.uint8(255) if picture.dtype == bool else picture[..., ::-1]
        cv2.imwrite(str(folder / f"{index:04d}.png"), pixels)
    return open_clip(folder)


def read_masks(folder):
    return [cv2.imread(str(file), cv2.IMREAD_GRAYSCALE) > 0 for file in sorted(folder.iterdir())]


def iou(one, other):
    return (one & other).sum() / (one | other).sum()
