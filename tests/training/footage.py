"""Small data sets in each layout, whose frames say where they came from."""

import cv2
import numpy as np


def pan(count, seed=0, size=(64, 48), speed=2):
    """RGB frames of clouds that move left by `speed` pixels a frame."""
    width, height = size
    noise = np.random.default_rng(seed).uniform(
        0, 255, (height // 4, (width + speed * count) // 4, 3)
    )
    clouds = cv2.resize(noise, (width + speed * count, height)).astype(np.uint8)
    return [clouds[:, speed * index : speed * index + width].copy() for index in range(count)]


def flat(levels, size=(64, 48)):
    return [np.full((size[1], size[0], 3), level, np.uint8) for level in levels]


def write_frames(folder, frames, suffix=".png"):
    folder.mkdir(parents=True, exist_ok=True)
    for index, frame in enumerate(frames):
        cv2.imwrite(str(folder / f"{index}{suffix}"), frame[..., ::-1])
    return folder


def plain(folder, videos=3, count=12):
    for video in range(videos):
        write_frames(folder / f"clip{video}", pan(count, video))
    return folder


def kitti360(root):
    """Drive 0 has 205 frames and drive 10 has 100. A frame's grey level is its number."""
    for drive, count in ((0, 205), (10, 100)):
        folder = root / "data_2d_raw" / f"2013_05_28_drive_{drive:04}_sync"
        write_frames(folder / "image_00" / "data_rect", flat(range(count), (176, 48)))
        write_frames(folder / "image_02" / "data_rgb", flat(range(count), (100, 100)))
    (root / "calibration").mkdir()
    (root / "calibration" / "perspective.txt").write_text(
        "S_rect_00: 176 48\nR_rect_00: 1 0 0 0 1 0 0 0 1\n"
        "P_rect_00: 88 0 87.5 0 0 88 23.5 0 0 0 1 0\n"
    )
    (root / "calibration" / "image_02.yaml").write_text(
        "%YAML:1.0\n---\nmodel_type: MEI\ncamera_name: image_02\n"
        "image_width: 100\nimage_height: 100\nmirror_parameters:\n   xi: 1.0\n"
        "distortion_parameters:\n   k1: 0.0\n   k2: 0.0\n   p1: 0.0\n   p2: 0.0\n"
        "projection_parameters:\n   gamma1: 50.0\n   gamma2: 50.0\n   u0: 49.5\n   v0: 49.5\n"
    )
    return root
