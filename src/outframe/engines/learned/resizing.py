"""Frames at the size that a network works at, on its device, and the way back to their own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from outframe.common.arrays import Array, Floats, Image, Mask, white_level
from outframe.networks.layers import cpu_inference
from outframe.view import Origin, View

WHITE = 255  # of working pictures, so that bytes stay exact
INVENTED_CONFIDENCE = 0.1  # the networks give no estimate of their own

Size = tuple[int, int]  # width, height
_Method = Literal["area", "bilinear", "bicubic"]
_IN_OPENCV = {"area": cv2.INTER_AREA, "bilinear": cv2.INTER_LINEAR, "bicubic": cv2.INTER_CUBIC}


class Painted(NamedTuple):
    """A result at the working size. Only what lies in the hole counts."""

    picture: Floats | Tensor
    age: Array | None = None  # 0 where nothing was recalled
    confidence: Floats | None = None


@dataclass(frozen=True, eq=False)
class Resized:
    """A frame with its mask, and on the device both at the working size.

    Attributes:
        pixels: (h, w, 3) floats, black in the hole. `picture` is the same on the host.
        unseen: (h, w, 1), True in the hole. `hole` is the same on the host.
    """

    image: Image
    mask: Mask
    pixels: Tensor
    unseen: Tensor
    time: float

    @classmethod
    @torch.no_grad()
    def of(
        cls,
        image: Image,
        mask: Mask,
        size: Size,
        time: float = 0,
        device: torch.device | None = None,
    ) -> "Resized":
        # Bytes travel as they are, which is quicker. Not every device has 16-bit integers.
        values = image if image.dtype == np.uint8 else np.asarray(image, np.float32)
        given, unseen = (
            torch.from_numpy(np.require(array, requirements=["C", "W"])).to(device)
            for array in (values, mask[..., None])
        )
        pixels = given.float().masked_fill(unseen, 0)
        if image.dtype.kind == "f":
            pixels.nan_to_num_().clamp_(0, 1)
        pixels *= WHITE / white_level(image)
        if mask.shape[::-1] != size:
            # Means over the seen pixels alone, so that the hole's black does not bleed out.
            method: _Method = "area" if mask.size > size[0] * size[1] else "bilinear"
            cover = _resized((~unseen).float(), size, method)
            unseen = cover < 0.5
            pixels = _resized(pixels, size, method) / cover.masked_fill(unseen, torch.inf)
        return cls(image, mask, pixels, unseen, time)

    @cached_property
    def picture(self) -> Floats:
        return self.pixels.cpu().numpy()

    @cached_property
    def hole(self) -> Mask:
        return self.unseen[..., 0].cpu().numpy()

    def view(self, painted: Painted) -> View:
        """The frame with the result in its mask, and every other pixel as it was."""
        image, mask = self.image.copy(), self.mask
        cv2.copyTo(self._enlarged(painted.picture), mask.view(np.uint8), image)
        view = View(
            image,
            origin=mask * np.uint8(Origin.INVENTED),
            age=np.zeros(mask.shape, np.uint16),
            confidence=np.where(mask, np.float32(INVENTED_CONFIDENCE), np.float32(1)),
        )
        if painted.age is not None and painted.confidence is not None:
            age, confidence = (
                cv2.resize(plane, mask.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
                for plane in (painted.age, painted.confidence)
            )
            recalled = mask & (age > 0)
            view.origin[recalled], view.age[recalled] = Origin.RECALLED, age[recalled]
            view.confidence[recalled] = confidence[recalled]
        return view

    @torch.no_grad()
    def _enlarged(self, fill: Floats | Tensor) -> Image:
        """The picture with `fill` in its hole, at the frame's size and of its type."""
        fill = torch.as_tensor(fill, dtype=torch.float32, device=self.pixels.device)
        height, width = self.mask.shape
        values = _resized(torch.where(self.unseen, fill, self.pixels), (width, height), "bicubic")
        values.clamp_(0, WHITE).mul_(white_level(self.image) / WHITE)
        if self.image.dtype.kind == "u":
            values.round_()
        packed = values.byte() if self.image.dtype == np.uint8 else values
        return np.asarray(packed.contiguous().cpu().numpy(), self.image.dtype)


def _resized(maps: Tensor, size: Size, method: _Method) -> Tensor:
    """(H, W, C) floats as OpenCV resizes them, on any device."""
    (height, width, channels), (across, down) = maps.shape, size
    if (width, height) == size:
        return maps
    if cpu_inference(maps):
        resized = cv2.resize(maps.numpy(), size, interpolation=_IN_OPENCV[method])
        return torch.from_numpy(resized).view(down, across, channels)
    if method == "area":  # PyTorch's own takes whole pixels only
        rows = _coverage(height, down, maps.device) @ maps.flatten(1)
        columns = rows.view(down, width, channels).mT @ _coverage(width, across, maps.device).T
        return columns.mT
    planes: Tensor = F.interpolate(maps.permute(2, 0, 1)[None], (down, across), mode=method)
    return planes[0].permute(1, 2, 0)


def _coverage(old: int, new: int, device: torch.device) -> Tensor:
    """(new, old): the share of each new pixel that each old one covers."""
    starts = (
        torch.arange(old, device=device) * new - torch.arange(new, device=device)[:, None] * old
    )
    return ((starts + new).clamp(0, old) - starts.clamp(0, old)) / old
