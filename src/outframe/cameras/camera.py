"""A camera: a lens, and the grid of pixels behind it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from outframe.arrays import Doubles
from outframe.cameras.lens import Lens
from outframe.cameras.parameters import (
    as_tuples,
    camera_matrix,
    checked_size,
    coefficients,
    finite_numbers,
    tilt_matrix,
    transform,
)
from outframe.cameras.profiles import Angular, Pinhole, Scaramuzza, Unified
from outframe.errors import CalibrationError, InputError

WIDEST_PINHOLE_DEGREES = 120
_BLOCK = 8192  # points mapped at a time, so that the temporaries stay in the processor's cache


@dataclass(frozen=True)
class Camera:
    """Maps rays (x right, y down, z forward) to pixels (x, y; centres at whole numbers) and back.

    Build one with `load`, `from_fov` or the constructor of a lens model.

    Attributes:
        width, height: The picture's size in pixels.
        lens: From rays to the image plane.
        matrix: 3x3, from the image plane to pixels: OpenCV's camera matrix.
    """

    width: int
    height: int
    lens: Lens
    matrix: tuple[tuple[float, ...], ...]

    def __post_init__(self) -> None:
        for name, side in zip(
            ("width", "height"), checked_size(self.width, self.height), strict=True
        ):
            object.__setattr__(self, name, side)

    @staticmethod
    def load(
        path: str | PathLike[str], name: str | None = None, size: tuple[int, int] | None = None
    ) -> "Camera":
        """Read a calibration file in any of the formats in docs/cameras.md.

        Args:
            name: Which camera, where the file holds several.
            size: The frames' (width, height), which the camera is then `fitted_to`.
        """
        from outframe.cameras.files.load import load_camera  # the readers build Cameras

        return load_camera(Path(path), name, size)

    @staticmethod
    def pinhole(
        width: int,
        height: int,
        fx: float,
        fy: float,
        cx: float,
        cy: float,
        distortion: ArrayLike = (),
        *,
        skew: float = 0,
    ) -> "Camera":
        """An ordinary lens, with as many of OpenCV's distortion coefficients as there are.

        Their order is k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, tau_x, tau_y.
        """
        k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, *tilt = coefficients(
            distortion, 14, "pinhole"
        )
        profile = Pinhole((k1, k2, k3), (k4, k5, k6))
        lens = Lens(profile, complex(p2, p1), (complex(s1, s3), complex(s2, s4)))
        return _calibrated(
            width, height, lens, camera_matrix(fx, fy, cx, cy, skew) @ tilt_matrix(*tilt)
        )

    @staticmethod
    def fisheye(
        width: int,
        height: int,
        fx: float,
        fy: float,
        cx: float,
        cy: float,
        distortion: ArrayLike = (),
        *,
        skew: float = 0,
    ) -> "Camera":
        """Kannala and Brandt's model as in `cv2.fisheye`, with k1..k4; with none, f-theta."""
        k1, k2, k3, k4 = coefficients(distortion, 4, "fisheye")
        profile = Angular((0, 1, 0, k1, 0, k2, 0, k3, 0, k4)) if k1 or k2 or k3 or k4 else Angular()
        return _calibrated(width, height, Lens(profile), camera_matrix(fx, fy, cx, cy, skew))

    @staticmethod
    def unified(
        width: int,
        height: int,
        fx: float,
        fy: float,
        cx: float,
        cy: float,
        xi: float,
        distortion: ArrayLike = (),
        *,
        skew: float = 0,
    ) -> "Camera":
        """Mei's model, as in KITTI-360 (whose gammas are fx and fy), with k1, k2, p1, p2."""
        k1, k2, p1, p2 = coefficients(distortion, 4, "unified")
        (xi,) = finite_numbers(xi, "xi")
        lens = Lens(Unified(xi, (k1, k2)), complex(p2, p1))
        return _calibrated(width, height, lens, camera_matrix(fx, fy, cx, cy, skew))

    @staticmethod
    def ocamcalib(
        width: int,
        height: int,
        polynomial: ArrayLike,
        cx: float,
        cy: float,
        stretch: ArrayLike = ((1, 0), (0, 1)),
    ) -> "Camera":
        """Scaramuzza's model, for fisheye, mirror and panoramic annular lenses.

        Args:
            polynomial: The direct mapping (`ss`), lowest power first; that one is negative.
            cx, cy: The centre's column and row.
            stretch: 2x2, acting on (x, y). OCamCalib's c, d, e give ((1, e), (d, c)).
        """
        terms = finite_numbers(polynomial, "polynomial")
        if not terms or terms[0] >= 0:
            raise CalibrationError(
                f"An OCamCalib polynomial starts with a negative number, but this is {terms}. "
                "Give the direct mapping (ss), lowest power first."
            )
        focal = -terms[0]
        profile = Scaramuzza(tuple((-(focal ** np.arange(-1.0, len(terms) - 1)) * terms).tolist()))
        matrix = camera_matrix(focal, focal, cx, cy)
        matrix[:2, :2] = focal * np.reshape(finite_numbers(stretch, "stretch"), (2, 2))
        return _calibrated(width, height, Lens(profile), matrix)

    @staticmethod
    def woodscape(
        width: int,
        height: int,
        polynomial: ArrayLike,
        cx: float,
        cy: float,
        aspect_ratio: float = 1,
    ) -> "Camera":
        """WoodScape's model: the radius in pixels is k1 angle + k2 angle^2 + ...

        `cx` and `cy` are pixel coordinates, not offsets from the middle; `aspect_ratio` scales y.
        """
        terms = finite_numbers(polynomial, "polynomial") or (0.0,)
        matrix = camera_matrix(terms[0], terms[0] * aspect_ratio, cx, cy)
        profile = Angular((0, *(k / terms[0] for k in terms)))
        return _calibrated(width, height, Lens(profile), matrix)

    @staticmethod
    def from_fov(width: int, height: int, degrees: float) -> "Camera":
        """A centred lens with this horizontal field: pinhole up to 120 degrees, f-theta above."""
        width, height = checked_size(width, height)
        if not 0 < degrees <= 360:
            raise CalibrationError(
                f"A field of view of {degrees:g} degrees is impossible. "
                "Give the angle from the picture's left edge to its right, above 0 and at most 360."
            )
        half, centre = math.radians(degrees) / 2, ((width - 1) / 2, (height - 1) / 2)
        if degrees <= WIDEST_PINHOLE_DEGREES:
            focal = width / 2 / math.tan(half)
            return Camera.pinhole(width, height, focal, focal, *centre)
        return Camera.fisheye(width, height, width / 2 / half, width / 2 / half, *centre)

    def project(self, rays: ArrayLike) -> Doubles:
        """(..., 3) rays of any length to (..., 2) pixels, which may lie outside the picture.

        NaN where the lens forms no image: behind a pinhole, or straight back from a fisheye.
        """

        def to_pixels(block: Doubles) -> Doubles:
            points = self.lens.project(block)
            return np.stack(transform(matrix, points.real, points.imag), axis=-1)

        matrix = np.array(self.matrix)
        return _in_blocks(to_pixels, rays, "rays", 3, 2)

    def unproject(self, pixels: ArrayLike) -> Doubles:
        """(..., 2) pixels, in the picture or beyond it, to (..., 3) unit rays.

        NaN where a fisheye's pixel would lie more than 180 degrees from the axis.
        """

        def to_rays(block: Doubles) -> Doubles:
            x, y = transform(inverse, block[:, 0], block[:, 1])
            return self.lens.unproject(x + 1j * y)

        inverse = np.linalg.inv(self.matrix)
        return _in_blocks(to_rays, pixels, "pixels", 2, 3)

    @property
    def edge_angles(self) -> Doubles:
        """Radians from the axis to the edges, [[left, right], [top, bottom]]; left and up are < 0.

        They are measured along the row and the column through the principal point.
        """
        cx, cy = self.project((0, 0, 1))
        edges = [[(-0.5, cy), (self.width - 0.5, cy)], [(cx, -0.5), (cx, self.height - 0.5)]]
        rays = self.unproject(edges)
        angles = np.arctan2([rays[0, :, 0], rays[1, :, 1]], rays[..., 2])
        return np.where(np.abs(angles) < np.pi - 1e-6, angles, [-np.pi, np.pi])

    @property
    def field_of_view(self) -> tuple[float, float]:
        """Degrees from edge to edge: horizontal, vertical."""
        horizontal, vertical = np.degrees(np.diff(self.edge_angles)).ravel().tolist()
        return horizontal, vertical

    def resized(self, width: int, height: int) -> "Camera":
        """The camera of this picture stretched to any other size, as `cv2.resize` does it."""
        width, height = checked_size(width, height)
        sx, sy = width / self.width, height / self.height
        return self._regridded(width, height, camera_matrix(sx, sy, (sx - 1) / 2, (sy - 1) / 2))

    def fitted_to(self, width: int, height: int) -> "Camera":
        """Like `resized`, but only to the same shape, give or take a pixel on each side."""
        width, height = checked_size(width, height)
        if abs(width * self.height - height * self.width) > self.width + self.height:
            raise CalibrationError(
                f"The calibration is for {self.width}x{self.height} pictures, but the frames are "
                f"{width}x{height}, another shape. Use a calibration made for this crop or mode "
                "of the camera, or give its field of view instead."
            )
        return self.resized(width, height)

    def padded(self, margins: tuple[int, int, int, int]) -> "Camera":
        """The same lens on a picture larger by (left, top, right, bottom) pixels."""
        left, top, right, bottom = margins
        width, height = self.width + left + right, self.height + top + bottom
        return self._regridded(width, height, camera_matrix(1, 1, left, top))

    def _regridded(self, width: int, height: int, old_to_new: Doubles) -> "Camera":
        return Camera(width, height, self.lens, as_tuples(old_to_new @ np.array(self.matrix)))


def _calibrated(width: int, height: int, lens: Lens, matrix: Doubles) -> Camera:
    """The camera whose lens follows its formula out to the corners of this picture."""
    width, height = checked_size(width, height)
    if np.linalg.det(matrix) <= 0:
        raise CalibrationError("The camera's matrix flattens or mirrors the picture. Check it.")
    if lens not in (Lens(Pinhole()), Lens(Angular())):  # these two hold at any radius
        corners = np.meshgrid([-0.5, width - 0.5], [-0.5, height - 0.5])
        radius = np.hypot(*transform(np.linalg.inv(matrix), *corners)).max()
        lens = replace(lens, image_radius=float(radius))
        if not lens.exact_radius > radius / 3:
            raise CalibrationError(
                "The distortion folds the picture over close to its centre, as no real lens does. "
                "Check the lens model and the order of its coefficients, or calibrate again."
            )
    return Camera(width, height, lens, as_tuples(matrix))


def _in_blocks(
    function: Callable[[Doubles], Doubles], values: ArrayLike, name: str, size: int, new_size: int
) -> Doubles:
    """Map the last axis of `values` from `size` numbers to `new_size`."""
    array = np.asarray(values, np.float64)
    if array.shape[-1:] != (size,):
        raise InputError(f"The {name} have shape {array.shape}. Give an array of (..., {size}).")
    rows = array.reshape(-1, size)
    result = np.empty((len(rows), new_size))
    with np.errstate(all="ignore"):
        for start in range(0, len(rows), _BLOCK):
            result[start : start + _BLOCK] = function(rows[start : start + _BLOCK])
    return result.reshape(*array.shape[:-1], new_size)
