"""Small scenes with overlays burnt in, whose truth is known."""

import cv2
import numpy as np

SIZE = WIDTH, HEIGHT = 320, 180
RATE = 10


def scenery(count, speed=5, seed=0):
    """A pan over smooth blobs with some grain, at `speed` pixels a frame."""
    rng = np.random.default_rng(seed)
    size = WIDTH + speed * count, HEIGHT + speed * count
    layers = [
        cv2.resize(
            rng.normal(0, depth, (size[1] // cell, size[0] // cell, 1)) * [1, 0.9, 0.8], size
        )
        for cell, depth in ((30, 35), (5, 22))
    ]
    world = np.clip(110 + sum(layers), 0, 255).astype(np.uint8)
    return [world[n * speed // 2 :, n * speed :][:HEIGHT, :WIDTH].copy() for n in range(count)]


def lettering(text, centre, scale=0.6, thickness=1):
    """The coverage of some text, from 0 to 1."""
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_DUPLEX, scale, 1)
    cover = np.zeros((HEIGHT, WIDTH), np.uint8)
    at = centre[0] - width // 2, centre[1] + height // 2
    cv2.putText(cover, text, at, cv2.FONT_HERSHEY_DUPLEX, scale, 255, 1, cv2.LINE_AA)
    return cv2.dilate(cover, np.ones((thickness, thickness), np.uint8)) / 255


def ring(centre, radius=20, thickness=12):
    cover = np.zeros((HEIGHT, WIDTH), np.uint8)
    return cv2.circle(cover, centre, radius, 255, thickness, cv2.LINE_AA) / 255


def over(frame, alpha, colour):
    return np.rint(frame + alpha[..., None] * (np.array(colour) - frame)).astype(np.uint8)


def subtitled(frame, text, opacity=1):
    """The frame with an outlined line, and the line's matte."""
    ink = lettering(text, (WIDTH // 2, 158), thickness=2)
    outline = cv2.dilate(ink, np.ones((3, 3)))
    full = over(over(frame, outline, (0, 0, 0)), ink, (255, 255, 255))
    return np.rint(frame + opacity * (full - frame.astype(float))).astype(np.uint8), outline > 0.3


def save(folder, frames):
    folder.mkdir()
    for number, frame in enumerate(frames):
        cv2.imwrite(str(folder / f"{number:04}.png"), frame[..., ::-1])
    return folder


def load(folder):
    return [cv2.imread(str(file))[..., ::-1] for file in sorted(folder.glob("*.png"))]


def psnr(one, other, where):
    errors = np.subtract(one, other, dtype=float)[..., where, :]
    return 10 * np.log10(255**2 / (np.mean(errors**2) + 1e-9))
