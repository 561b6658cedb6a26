"""What every reader of a calibration format returns, and the checks that they share."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from outframe.cameras.models import Optics
from outframe.common.errors import CalibrationError

Size = tuple[float, float]
Fields = dict[str, Any]  # of a parsed file, whose numbers are still strings


@dataclass(frozen=True)
class Entry:
    """One camera in a file. It is built only if chosen, so that its faults spare the others.

    Attributes:
        name: What the user picks it by.
        size: The calibrated width and height, if the file gives them.
        build: Makes its lens and matrix.
        by_name_only: It is another view of a camera in the file, and never the default.
    """

    name: str
    size: Size | None
    build: Callable[[], Optics]
    by_name_only: bool = False


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Say which calibration a fault is in."""
    try:
        yield
    except CalibrationError as error:
        raise CalibrationError(f"{source}: {error}") from None


def numbers(value: Any, what: str, count: int | None = None) -> list[float]:
    """The numbers in a string, a list, a list of rows, or an OpenCV or ROS matrix."""
    if isinstance(value, CalibrationError):  # stands for an entry that could not be read
        raise value
    if isinstance(value, dict):
        if "data" not in value:
            raise CalibrationError(f"The layout of {what} is not understood. Write it as a list.")
        value = value["data"]
    if value is None:
        raise CalibrationError(
            f"{what} is missing, or has a name that outframe does not know. Add it by this name."
        )
    rows = value if isinstance(value, list) else str(value).split()
    result = []
    for row in rows:
        for word in row if isinstance(row, list) else [row]:
            try:
                result.append(float(word))
            except (TypeError, ValueError):
                found = repr(word[:40]) if isinstance(word, str) else "a nested entry"
                raise CalibrationError(
                    f"{what} holds {found}, which is not a number. Write numbers like 1234.5."
                ) from None
    if count is not None and len(result) != count:
        raise CalibrationError(
            f"{what} holds {len(result)} numbers, but needs {count}. "
            "Check that the file is whole, and names the right lens model."
        )
    return result


def named_numbers(section: Any, names: str) -> list[float]:
    """The single numbers under these space-separated keys."""
    fields = section if isinstance(section, dict) else {}
    return [numbers(fields.get(name), name, 1)[0] for name in names.split()]


def optional_numbers(fields: Fields, names: str, default: float = 0) -> list[float]:
    """Like `named_numbers`, for keys that may be left out."""
    return named_numbers(dict.fromkeys(names.split(), default) | fields, names)


def label(value: Any, default: str = "") -> str:
    """A name or a model, if that is what the entry holds."""
    return value if isinstance(value, str) and value else default


def size_from(value: Any, what: str) -> Size:
    """A width and height written as one pair."""
    width, height = numbers(value, what, 2)
    return width, height


def stated_size(fields: Fields, names: str = "image_width image_height") -> Size | None:
    """A width and height written under two keys, if either is there."""
    if not fields.keys() & names.split():
        return None
    return size_from(named_numbers(fields, names), names)


def intrinsics(value: Any, what: str, columns: int = 3) -> dict[str, Any]:
    """The arguments of `pinhole` that a 3x3 camera or 3x4 projection matrix holds."""
    matrix = numbers(value, what, 3 * columns)
    (fx, skew, cx), (below, fy, cy), last = (matrix[row * columns :][:3] for row in range(3))
    if below or last[0] or last[1] or last[2] not in (0, 1):  # KITTI-360 writes 0 for the 1
        raise CalibrationError(
            f"{what} is not understood as a camera matrix. "
            "Write it row by row: fx 0 cx, 0 fy cy, 0 0 1."
        )
    return {"fx": fx, "fy": fy, "cx": cx, "cy": cy, "skew": skew}


def unsupported(model: str, known: Iterable[str]) -> CalibrationError:
    """The refusal of a lens model."""
    return CalibrationError(
        f"The lens model {model[:40]} is not supported. Calibrate with one of: {', '.join(known)}."
    )
