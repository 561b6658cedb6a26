"""An image topic of a bag, as a clip."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import islice

import cv2
import numpy as np

from outframe.cameras import Camera
from outframe.common.arrays import Array, Image
from outframe.common.boxes import Box
from outframe.common.errors import InputError
from outframe.media.bags.bag import COMPRESSED, IMAGE, NANOSECONDS, Bag, Message, stamp_of
from outframe.media.bags.calibration import read_camera
from outframe.media.bags.images import encoding_of, is_depth, is_jpeg, pixels_of
from outframe.media.clip import Clip, check_size
from outframe.media.frame import Frame
from outframe.media.layout import Layout

_FRAMES_FOR_RATE = 16
_FALLBACK_RATE = Fraction(25)


@dataclass(frozen=True, eq=False)
class BagFrame(Frame):
    """A frame of a bag. `time` counts evenly from 0, for video; the stamps are in nanoseconds."""

    pixels: Array = field(kw_only=True)
    stamp: int = field(kw_only=True)
    logged: int = field(kw_only=True)

    @property
    def taken(self) -> float:
        return (self.stamp or self.logged) / NANOSECONDS  # some drivers leave the header empty

    def rgb(self, box: Box | None = None) -> Image:
        return rgb_of(self.pixels if box is None else self.pixels[box.slices()])


@dataclass(frozen=True)
class Topic(Clip):
    """The pictures of one camera. `frame_id` is its frame in the bag's transforms."""

    bag: Bag
    name: str
    frame_id: str
    stamped = True

    @classmethod
    def open(cls, bag: Bag, name: str) -> "Topic":
        first, what = bag.first(name), f"{name} in {bag.path}"
        check_not_depth(first, name, what)
        pixels = pixels_of(first, what)
        size = pixels.shape[1], pixels.shape[0]
        check_size(what, size)
        return cls(
            path=bag.path,
            files=tuple(bag.path.iterdir()) if bag.path.is_dir() else (bag.path,),
            size=size,
            layout=layout_of(pixels),
            frame_count=bag.counts[name],
            rate=_rate_of(bag, name),
            pixel_aspect=Fraction(1),
            lossy=is_jpeg(first),
            bag=bag,
            name=name,
            frame_id=first.header.frame_id,
        )

    @property
    def stem(self) -> str:
        """The topic's name without its transport."""
        return self.name.removesuffix("/compressed")

    def camera(self) -> Camera | None:
        return read_camera(self.bag, self.stem, self.frame_id, self.size)

    def frames(self) -> Iterator[BagFrame]:
        for index, (logged, message) in enumerate(self.bag.messages(self.name)):
            what = f"Message {index} of {self.name} in {self.path}"
            pixels = pixels_of(message, what)
            if (pixels.shape[1::-1], layout_of(pixels)) != (self.size, self.layout):
                raise InputError(f"{what} changes size or encoding. Split the bag there.")
            planes = (pixels,) if pixels.ndim == 2 else tuple(pixels[..., i] for i in (1, 2, 0))
            yield BagFrame(
                planes,
                self.layout,
                index / self.rate,
                1 / self.rate,
                pixels=pixels,
                stamp=stamp_of(message),
                logged=logged,
            )


def open_topics(bag: Bag, names: Sequence[str] = ()) -> list[Topic]:
    """The image topics with these names, or else the only one that is not depth."""
    pictures = bag.topics(IMAGE, COMPRESSED)
    if not pictures:
        raise InputError(
            f"{bag.path} has no Image or CompressedImage topic. Record one. "
            f"Its topics are: {bag.listed(sorted(bag.types))}."
        )
    if not names and len(pictures) > 1:
        names = _cameras(bag) or pictures[:1]
        if len(names) > 1:
            raise InputError(f"{bag.path} has several image topics. {_choice(bag)}")
    topics = []
    for name in names or pictures:
        if (found := bag.find(name)) is None or found not in pictures:
            raise InputError(f"{bag.path} has no image topic {name}. {_choice(bag)}")
        topics.append(Topic.open(bag, found))
        if topics[-1].stem in (each.stem for each in topics[:-1]):
            raise InputError(f"The camera {topics[-1].stem} is chosen twice. Name it once.")
    return topics


def check_not_depth(picture: Message, topic: str, what: str) -> None:
    if is_depth(picture, topic):
        raise InputError(
            f"{what} is taken for depth, by its name and its encoding {encoding_of(picture)}, "
            "and depth cannot be filled. Choose a camera's topic. If this is one, record it "
            "with mono, ir or thermal in its name."
        )


def rgb_of(pixels: Array) -> Image:
    """A new RGB image, from that or from grey."""
    return pixels.copy() if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


def _cameras(bag: Bag) -> list[str]:
    return [each for each in bag.topics(IMAGE, COMPRESSED) if not is_depth(bag.first(each), each)]


def _choice(bag: Bag) -> str:
    return (
        f"Choose with --topic, which expand and perceive take, from: {bag.listed(_cameras(bag))}."
    )


def layout_of(pixels: Array) -> Layout:
    return Layout("rgb" if pixels.ndim == 3 else "grey", 8 * pixels.itemsize)


def _rate_of(bag: Bag, name: str) -> Fraction:
    with closing(bag.messages(name)) as messages:
        stamps = [stamp_of(each) or logged for logged, each in islice(messages, _FRAMES_FOR_RATE)]
    interval = float(np.median(np.diff(stamps))) / NANOSECONDS if len(stamps) > 1 else 0
    return Fraction(round(100 / interval), 100) if 1e-3 <= interval <= 100 else _FALLBACK_RATE
