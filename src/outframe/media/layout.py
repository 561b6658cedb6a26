"""How a picture's samples are stored, and what colours they stand for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import av
import numpy as np

from outframe.common.arrays import Doubles

# Colour tags are the numbers of ITU-T H.273, as in FFmpeg.
RGB_MATRIX, BT709, UNSPECIFIED, BT601 = 0, 1, 2, 6
LIMITED_RANGE, FULL_RANGE = 1, 2

# The shares of red and blue in luma. Untagged video is read as BT.601, as FFmpeg reads it.
_LUMA_WEIGHTS = {
    BT709: (0.2126, 0.0722),
    4: (0.30, 0.11),
    BT601: (0.299, 0.114),
    7: (0.212, 0.087),
    9: (0.2627, 0.0593),
    10: (0.2627, 0.0593),
}
_SUBSAMPLINGS = {(1, 1): "444", (2, 1): "422", (1, 2): "440", (2, 2): "420"}


@dataclass(frozen=True)
class Layout:
    """A planar pixel format with its colour tags.

    The planes are in FFmpeg's order: Y, U, V, or G, B, R, or grey alone; then alpha, if any.
    """

    model: Literal["yuv", "rgb", "grey"]
    bits: int = 8
    floating: bool = False
    alpha: bool = False
    chroma_step: tuple[int, int] = (1, 1)  # pixels per chroma sample, across and down
    matrix: int = RGB_MATRIX
    range: int = FULL_RANGE
    primaries: int = UNSPECIFIED
    transfer: int = UNSPECIFIED

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Layout":
        """The planar layout that holds a decoded frame without loss."""
        stored = av.VideoFormat(frame.format.name, 4, 4)
        colours = [part for part in stored.components if not part.is_alpha]
        alpha = len(colours) < len(stored.components) and not stored.has_palette
        is_rgb = stored.is_rgb or stored.has_palette or (alpha and len(colours) == 1)
        step = (4 // stored.chroma_width(), 4 // stored.chroma_height())
        return cls(
            model="rgb" if is_rgb else "yuv" if len(colours) == 3 else "grey",
            bits=max(8, *(part.bits for part in colours)),
            floating="f16" in stored.name or "f32" in stored.name,
            alpha=alpha,
            chroma_step=step if step in _SUBSAMPLINGS else (1, 1),
            matrix=RGB_MATRIX if is_rgb else frame.colorspace,
            range=FULL_RANGE if is_rgb or "yuvj" in stored.name else frame.color_range,
            primaries=frame.color_primaries,
            transfer=frame.color_trc,
        )

    @property
    def pixel_format(self) -> str:
        """FFmpeg's name for this layout."""
        alpha = "a" * self.alpha
        subsampling = _SUBSAMPLINGS[self.chroma_step]
        family = {"yuv": f"yuv{alpha}{subsampling}p", "rgb": f"gbr{alpha}p", "grey": "gray"}
        depth = "" if self.bits == 8 else f"{'f' * self.floating}{self.bits}le"
        return family[self.model] + depth

    @property
    def sample_type(self) -> np.dtype[Any]:
        if self.floating:
            return np.dtype(f"float{self.bits}")
        return np.dtype(np.uint8 if self.bits == 8 else np.uint16)

    @property
    def image_type(self) -> np.dtype[Any]:
        """The type of the RGB images that these planes give."""
        return np.dtype(np.float32) if self.floating else self.sample_type

    @property
    def peak(self) -> int:
        """The sample value of full scale."""
        return 1 if self.floating else (1 << self.bits) - 1

    @property
    def colour_planes(self) -> int:
        return 1 if self.model == "grey" else 3

    @property
    def steps(self) -> list[tuple[int, int]]:
        """For each plane, the pixels per sample across and down."""
        colours = [(1, 1), self.chroma_step, self.chroma_step][: self.colour_planes]
        return colours + [(1, 1)] * self.alpha

    @cached_property
    def from_rgb(self) -> Doubles:
        """The affine map, (colour_planes, 4), from RGB in 0..1 to sample values."""
        if self.model == "rgb":
            return np.eye(4)[[1, 2, 0]] * self.peak
        red, blue = _LUMA_WEIGHTS.get(self.matrix, _LUMA_WEIGHTS[BT601])
        luma = np.array([red, 1 - red - blue, blue])
        if self.model == "grey":
            return np.array([[*luma, 0]], np.float64) * self.peak
        rows = np.array([luma, ([0, 0, 1] - luma) / (1 - blue), ([1, 0, 0] - luma) / (1 - red)])
        unit = 1 << (self.bits - 8)
        if self.range == FULL_RANGE:
            gains, black = np.array([1, 0.5, 0.5]) * self.peak, 0
        else:
            gains, black = np.array([219.0, 112, 112]) * unit, 16 * unit
        return np.column_stack([rows * gains[:, None], [black, 128 * unit, 128 * unit]])

    @cached_property
    def to_rgb(self) -> Doubles:
        """The affine map, (3, colour_planes + 1), from sample values to RGB in 0..1."""
        if self.model == "grey":
            return np.array([[1 / self.peak, 0]] * 3)
        inverse: Doubles = np.linalg.inv(np.vstack([self.from_rgb, [0, 0, 0, 1]]))
        return inverse[:3]
