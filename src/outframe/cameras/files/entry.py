"""What every reader of a calibration format returns, and the checks that they share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from outframe.cameras.camera import Camera
from outframe.errors import CalibrationError

Size = tuple[float, float]


@dataclass(frozen=True)
class Entry:
    """One camera in a file. It is built only if chosen, so that its faults spare the others.

    Attributes:
        name: What the user picks it by.
        size: The calibrated width and height, if the file gives them.
        build: Makes the camera for a calibrated width and height.
        by_name_only: It is another view of a camera in the file, and never the default.
    """

    name: str
    size: Size | None
    build: Callable[[Any, Any], Camera]
    by_name_only: bool = False


def numbers(value: Any, what: str, count: int | None = None) -> list[float]:
    """The numbers in a string, a list, a list of rows, or an OpenCV or ROS matrix."""
    if isinstance(value, dict):
        value = value.get("data")
    if value is None:
        raise CalibrationError(f"{what} is missing. Use the whole file that the calibration wrote.")
    rows = value.split() if isinstance(value, str) else value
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
            "Use the whole file that the calibration wrote."
        )
    return result


def named_numbers(section: Any, names: str) -> list[float]:
    """The single numbers under these space-separated keys."""
    fields = section if isinstance(section, dict) else {}
    return [numbers(fields.get(name), name, 1)[0] for name in names.split()]


def size_from(value: Any, what: str) -> Size:
    """A width and height written as one pair."""
    width, height = numbers(value, what, 2)
    return width, height


def stated_size(fields: dict[str, Any], names: str = "image_width image_height") -> Size | None:
    """A width and height written under two keys, if either is there."""
    if not fields.keys() & names.split():
        return None
    return size_from(named_numbers(fields, names), names)


def intrinsics(value: Any, what: str, columns: int = 3) -> dict[str, Any]:
    """The arguments of `Camera.pinhole` that a 3x3 camera or 3x4 projection matrix holds."""
    matrix = numbers(value, what, 3 * columns)
    (fx, skew, cx), (below, fy, cy), last = (matrix[row * columns :][:3] for row in range(3))
    if below or last[0] or last[1] or last[2] not in (0, 1):  # KITTI-360 writes 0 for the 1
        raise CalibrationError(
            f"{what} is not a camera matrix. Write it row by row: fx 0 cx, 0 fy cy, 0 0 1."
        )
    return {"fx": fx, "fy": fy, "cx": cx, "cy": cy, "skew": skew}


def unsupported(model: object, known: Iterable[str]) -> CalibrationError:
    """The refusal of a lens model."""
    return CalibrationError(
        f"The lens model {model} is not supported. Calibrate with one of: {', '.join(known)}."
    )
