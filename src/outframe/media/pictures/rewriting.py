"""Writing a filled frame in the form of its source, with all else that the source holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from outframe.common.arrays import Array, Mask
from outframe.common.boxes import Box, paste
from outframe.common.errors import InputError
from outframe.media.layout import Layout
from outframe.media.pictures.formats import copy_attributes, forget_shape, save
from outframe.media.pictures.header import Header, overlap, parts_of, size_of, union, windows_of
from outframe.media.pictures.library import PictureFile, new_spec, sample_type
from outframe.media.pictures.samples import from_stored, is_white_at_zero, to_stored

if TYPE_CHECKING:
    from OpenImageIO import ImageSpec


def convert(
    path: Path, samples: Array, layout: Layout, source: PictureFile, format_name: str
) -> None:
    """Write (H, W, channels) samples upright, with the attributes of a file of another format."""
    pixels = to_stored(samples, layout, layout.sample_type)
    spec = new_spec(pixels)
    copy_attributes(source.spec(0), spec, source.format, format_name)
    spec.erase_attribute("Orientation")
    save(path, [spec], [pixels], source)


@dataclass(frozen=True)
class Rewriting:
    """One frame's file. Windows are in its own coordinates, as it is stored.

    Attributes:
        samples: The filled canvas, (H, W, channels), as stored: grey or RGB, then any alpha.
        offset: Of the source's display window in the canvas.
        layer: Whether the canvas holds only the fill.
    """

    source: PictureFile
    header: Header
    samples: Array
    layout: Layout
    offset: tuple[int, int]
    layer: bool

    @classmethod
    def of(
        cls,
        source: PictureFile,
        header: Header,
        upright: Array,
        layout: Layout,
        margins: tuple[int, int, int, int],
        layer: bool,
    ) -> "Rewriting":
        (left, top, right, bottom), turn = margins, header.orientation
        samples = upright[:: turn.down, :: turn.across].swapaxes(0, int(turn.transposed))
        offset = turn.turn((left if turn.across > 0 else right, top if turn.down > 0 else bottom))
        return cls(source, header, samples, layout, offset, layer)

    def write(self, path: Path) -> None:
        subimage = self.header.channels.subimage
        olds = parts_of(self.source, subimage)
        numbers = range(len(olds)) if len(olds) > 1 else [subimage]
        specs = [self._spec(old, it == subimage) for it, old in zip(numbers, olds, strict=True)]

        def parts() -> Iterator[Array]:
            for number, old, spec in zip(numbers, olds, specs, strict=True):
                yield self._filled(old, spec) if number == subimage else self._moved(number, spec)

        save(path, specs, parts(), self.source)

    def _spec(self, old: "ImageSpec", is_filled: bool) -> "ImageSpec":
        spec, name = old.copy(), self.source.format
        data, canvas = self._windows(old)
        grows = size_of(canvas) != size_of(windows_of(old, name)[1])
        if name != "openexr" or (is_filled and grows):
            data = union(data, canvas)
        elif is_filled and union(data, canvas) != data:  # the fill may reach beyond the data
            x, y, width, height = cv2.boundingRect((self.samples != 0).any(2).view(np.uint8))
            left, top = canvas.left + x, canvas.top + y
            data = union(data, Box(left, top, left + width, top + height)) if width else data
        spec.x, spec.y, spec.width, spec.height = *data[:2], *size_of(data)
        if grows:
            spec.full_width, spec.full_height = size_of(canvas)
        if is_filled and self._gains_channels:
            self._add_channels(spec)
        copy_attributes(old, spec, name, name)
        if grows or self.header.pages or self._gains_channels:
            forget_shape(spec)
        return spec

    @property
    def _gains_channels(self) -> bool:
        return bool(self.samples.shape[2] != len(self.header.channels.all))

    def _add_channels(self, spec: "ImageSpec") -> None:
        """The canvas's channels come first, and then the unfilled ones."""
        channels, names, count = self.header.channels, spec.channelnames, self.samples.shape[2]
        stem, dot, _ = names[channels.colour[0]].rpartition(".")
        letters = "YA" if count == 2 else "RGBA"[:count]
        new = [stem + dot + letter for letter in letters]
        if len(channels.colour) == 3:
            new[:3] = (names[index] for index in channels.colour)
        others = self._unfilled(spec)
        if formats := spec.channelformats:
            own = formats[channels.colour[0]]
            spec.channelformats = (own,) * count + tuple(formats[index] for index in others)
        spec.channelnames = (*new, *(names[index] for index in others))
        spec.nchannels, spec.z_channel = count + len(others), -1
        spec.alpha_channel = count - 1 if self.layout.alpha else -1
        if count > 2:
            spec.erase_attribute("tiff:PhotometricInterpretation")

    def _unfilled(self, old: "ImageSpec") -> list[int]:
        return [index for index in range(old.nchannels) if index not in self.header.channels.all]

    def _windows(self, old: "ImageSpec") -> tuple[Box, Box]:
        """Where the source's data goes, and the canvas, whose corner stays where it was."""
        data, (left, top, _, _) = windows_of(old, self.source.format)
        height, width = self.samples.shape[:2]
        moved = Box(*(edge + step for edge, step in zip(data, self.offset * 2, strict=True)))
        return moved, Box(left, top, left + width, top + height)

    def _moved(self, subimage: int, spec: "ImageSpec") -> Array:
        """All the source's channels in the new data window, and zero where there were none."""
        old = self.source.spec(subimage)
        every = range(old.nchannels)
        stored = self.source.read(subimage, every, sample_type(old, every))
        self._check_identifiers(subimage, old, stored)
        if is_white_at_zero(old) and stored.dtype == np.uint16:
            stored[..., 0] ^= 0xFFFF
        pixels = np.zeros((spec.height, spec.width, old.nchannels), stored.dtype)
        paste(stored, self._windows(old)[0], pixels, windows_of(spec, self.source.format)[0])
        return pixels

    def _filled(self, old: "ImageSpec", spec: "ImageSpec") -> Array:
        header, layout, filled = self.header, self.layout, self.header.channels.all
        dtype = sample_type(old, range(old.nchannels))
        window, canvas = windows_of(spec, self.source.format)[0], self._windows(old)[1]
        inside, part = overlap(window, canvas)
        samples = self.samples[part]
        is_exact = dtype == layout.sample_type
        if is_exact and not header.overscan and filled == list(range(old.nchannels)):
            return to_stored(samples, layout, dtype)

        pixels = self._moved(header.channels.subimage, spec)
        before = pixels[..., filled]
        if self._gains_channels:
            others = pixels[..., self._unfilled(old)]
            colours = before[..., : len(header.channels.colour)]
            filled = list(range(samples.shape[2]))
            before = np.zeros((*pixels.shape[:2], len(filled)), dtype)
            before[..., : len(filled) - layout.alpha] = colours
            pixels = np.dstack([before, others])
        if self.layer:
            before[:] = 0
        # Samples that a frame cannot hold exactly are taken from the source wherever they are seen.
        changed = is_exact or (from_stored(before[inside], layout) != samples)
        where = changed & ~self._overscan(before, window, canvas)[inside][..., None]
        np.copyto(before[inside], to_stored(samples, layout, dtype), where=where)
        pixels[..., filled] = before
        return pixels

    def _overscan(self, pixels: Array, window: Box, canvas: Box) -> Mask:
        """What was rendered outside the display window. It beats a fill, but black padding not."""
        left, top = canvas.left + self.offset[0], canvas.top + self.offset[1]
        width, height = self.header.orientation.turn(self.header.size)
        rendered: Mask = np.asarray((pixels != 0).any(2))
        rendered[overlap(window, Box(left, top, left + width, top + height))[0]] = False
        return rendered

    def _check_identifiers(self, subimage: int, old: "ImageSpec", stored: Array) -> None:
        """Beside other types, 32-bit integers can be written only by way of floats."""
        for index, name in enumerate(old.channelnames):
            if stored.dtype == np.float32 and (dtype := sample_type(old, [index])) == np.uint32:
                exact = self.source.read(subimage, range(index, index + 1), dtype)[..., 0]
                if (np.rint(stored[..., index] * np.float64(np.iinfo(dtype).max)) != exact).any():
                    raise InputError(
                        f"The channel {name} of {self.source.path} holds integers too large to "
                        "be copied exactly. Put it in a part or a file of its own."
                    )
