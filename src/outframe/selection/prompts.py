"""How a user points at an object: by a click or a box, in one frame."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from outframe.common.errors import InputError
from outframe.media import Clip
from outframe.media.boxes import sizes_of

MAX_PROMPTS = 1000

_PLACE = r"(-?\d{1,9}),(-?\d{1,9})"
_ENDING = r"(?:@(\d{1,9}))?(?:#(\d{1,9}))?"


@dataclass(frozen=True)
class Click:
    """A point of the picture as displayed, in a frame counted from 0.

    Attributes:
        positive: True selects what is there; False takes it out of the selection.
        object: Prompts with the same number describe one object. Without a number, a click
            corrects the object that it lands on, and if there is none it selects another.
    """

    x: int
    y: int
    frame: int = 0
    positive: bool = True
    object: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Click":
        """Read `[not:]X,Y[@FRAME][#OBJECT]`."""
        if found := re.fullmatch(f"(not:)?{_PLACE}{_ENDING}", _tidy(text)):
            negative, x, y, frame, number = found.groups()
            return cls(int(x), int(y), int(frame or 0), not negative, _optional(number))
        raise InputError(
            f"{text!r} is not a click. Give X,Y in whole pixels, and if you like a frame, as in "
            "410,220@12. To leave something out, write not:410,220@12."
        )

    def __str__(self) -> str:
        return f"{'' if self.positive else 'not:'}{self.x},{self.y}{_ending(self)}"


@dataclass(frozen=True)
class TrackedBox:
    """A box around an object, in the picture as displayed. `object` is as for `Click`."""

    x: int
    y: int
    width: int
    height: int
    frame: int = 0
    object: int | None = None

    @classmethod
    def parse(cls, text: str) -> "TrackedBox":
        """Read `X,Y,W,H[@FRAME][#OBJECT]`."""
        if found := re.fullmatch(rf"{_PLACE},(\d{{1,9}}),(\d{{1,9}}){_ENDING}", _tidy(text)):
            x, y, width, height, frame = (int(part or 0) for part in found.groups()[:5])
            if width and height:
                return cls(x, y, width, height, frame, _optional(found[6]))
        raise InputError(
            f"{text!r} is not a box to track. Give X,Y,W,H in whole pixels, and if you like the "
            "one frame in which it fits the object, as in 380,120,90,240@12."
        )

    def __str__(self) -> str:
        return f"{self.x},{self.y},{self.width},{self.height}{_ending(self)}"


Prompt = Click | TrackedBox


def is_positive(prompt: Prompt) -> bool:
    return isinstance(prompt, TrackedBox) or prompt.positive


def named(prompt: Prompt) -> str:
    return f"The {'click' if isinstance(prompt, Click) else 'tracked box'} {prompt}"


def read_prompts(clicks: Iterable[Click | str], tracks: Iterable[TrackedBox | str]) -> list[Prompt]:
    """Prompts, given as they are or as text. They are counted before they are parsed."""
    clicks, tracks = list(islice(clicks, MAX_PROMPTS + 1)), list(islice(tracks, MAX_PROMPTS + 1))
    _check_count(len(clicks) + len(tracks))
    return [
        *(Click.parse(it) if isinstance(it, str) else it for it in clicks),
        *(TrackedBox.parse(it) if isinstance(it, str) else it for it in tracks),
    ]


def _check_count(count: int) -> None:
    if count > MAX_PROMPTS:
        raise InputError(
            f"There are more than {MAX_PROMPTS} clicks and tracked boxes. Cut the video in parts."
        )


def check_prompts(prompts: Sequence[Prompt], clip: Clip) -> None:
    """Refuse prompts that cannot select anything in `clip`, as far as shows without a model."""
    _check_count(len(prompts))
    for prompt in prompts:
        check_inside(prompt, clip.display_size, f"{clip.path}, which is {sizes_of(clip)}")
        if not 0 <= prompt.frame < clip.frame_count:
            raise past_the_end(prompt, clip, clip.frame_count)
    selected = {prompt.object for prompt in prompts if is_positive(prompt)}
    for prompt in prompts:
        if not selected or prompt.object not in {None, *selected}:
            raise nothing_to_correct(prompt)


def check_inside(prompt: Prompt, size: tuple[int, int], picture: str) -> None:
    width, height = (1, 1) if isinstance(prompt, Click) else (prompt.width, prompt.height)
    across = max(prompt.x, 0) < min(prompt.x + width, size[0])
    if not (across and max(prompt.y, 0) < min(prompt.y + height, size[1])):
        raise InputError(
            f"{named(prompt)} lies outside {picture}. Give X,Y from its top left corner."
        )


def past_the_end(prompt: Prompt, clip: Clip, count: int) -> InputError:
    return InputError(
        f"{named(prompt)} is in frame {prompt.frame} but {clip.path} has {count} frames. "
        "Count them from 0."
    )


def nothing_to_correct(prompt: Prompt) -> InputError:
    return InputError(
        f"{named(prompt)} leaves something out, but nothing in its shot is selected for it to "
        "correct. Add a click without not: on the object to remove."
    )


def _tidy(text: str) -> str:
    return re.sub(r"\s*([,@#:])\s*", r"\1", text.strip().lower())


def _optional(number: str | None) -> int | None:
    return None if number is None else int(number)


def _ending(prompt: Prompt) -> str:
    frame = f"@{prompt.frame}" if prompt.frame else ""
    return frame + ("" if prompt.object is None else f"#{prompt.object}")
