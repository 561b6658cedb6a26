"""Finding the picture among a file's parts, layers and channels."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from outframe.common.errors import InputError

if TYPE_CHECKING:
    from OpenImageIO import ImageSpec

# What renderers and compositors call the finished picture.
_BEAUTY = (
    "",
    "rgba",
    "rgb",
    "combined",
    "beauty",
    "composite",
    "image",
    "finalimage",
    "color",
    "c",
)
_LETTERS = {"red": "r", "green": "g", "blue": "b", "alpha": "a"}
_DEPTH = ("z", "depth")


class Channels(NamedTuple):
    """Those that are filled, by their numbers in a subimage."""

    subimage: int
    colour: tuple[int, ...]  # red, green and blue, or grey alone
    alpha: tuple[int, ...]  # one or none

    @property
    def all(self) -> list[int]:
        return [*self.colour, *self.alpha]


def by_position(spec: "ImageSpec") -> Channels:
    """Where channels have no names. As in most programs, a fourth is alpha even if untagged."""
    colours = 3 if spec.nchannels >= 3 and spec.get("tiff:PhotometricInterpretation", 2) > 1 else 1
    alpha = colours if spec.alpha_channel < 0 and spec.nchannels == 4 else spec.alpha_channel
    has_alpha = alpha >= colours and (colours == 3 or spec.alpha_channel >= 0)
    return Channels(0, tuple(range(colours)), (alpha,) * has_alpha)


def by_name(path: Path, specs: Sequence["ImageSpec"]) -> Channels:
    """The beauty layer of an EXR, or else its first in colour, or else its one matte."""
    colours, greys = [], []
    for part, layer, named in _layers(specs):
        alpha = (named["a"],) if "a" in named else ()
        is_aov = layer.rpartition(".")[2] not in _BEAUTY
        if named.keys() >= {"r", "g", "b"}:
            colours.append((is_aov, Channels(part, tuple(named[it] for it in "rgb"), alpha)))
        elif not is_aov and "y" in named and "x" not in named:
            greys.append((0, Channels(part, (named["y"],), alpha)))
        else:
            for name, index in named.items():
                rank = 1 if name == "a" else 3 if name in _DEPTH else 2
                greys.append((rank, Channels(part, (index,), ())))
    if colours:
        return min(colours)[1]
    greys.sort()
    if len(greys) > 1 and greys[0][0] == greys[1][0]:
        raise InputError(
            f"{path} has the channels {', '.join(names_beside(specs, None))}, and it is not clear "
            "which is the picture. Export R, G and B, or one channel alone."
        )
    return greys[0][1]


def names_beside(specs: Sequence["ImageSpec"], filled: Channels | None) -> tuple[str, ...]:
    """The names of all other channels."""
    return tuple(
        _full_name(spec, name) if len(specs) > 1 else name
        for part, spec in enumerate(specs)
        for index, name in enumerate(spec.channelnames)
        if not (filled and part == filled.subimage and index in filled.all)
    )


def _layers(specs: Sequence["ImageSpec"]) -> Iterator[tuple[int, str, dict[str, int]]]:
    """Each layer's part and name, and its channels' numbers by their last names, in lower case."""
    for part, spec in enumerate(specs):
        layers: dict[str, dict[str, int]] = {}
        for index, name in enumerate(spec.channelnames):
            full = _full_name(spec, name) if len(specs) > 1 else name
            layer, _, last = full.lower().rpartition(".")
            layer = layer.removesuffix(".left").removesuffix("_left")
            layers.setdefault(layer, {})[_LETTERS.get(last, last)] = index
        yield from ((part, layer, named) for layer, named in layers.items())


def _full_name(spec: "ImageSpec", channel: str) -> str:
    part = spec.get_string_attribute("oiio:subimagename")
    return f"{part}.{channel}" if part and "." not in channel else channel
