"""A camera: a lens, and the grid of pixels behind it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from outframe.cameras.files.entry import naming
from outframe.cameras.lens import Lens
from outframe.cameras.models import (
    Optics,
    Rectification,
    double_sphere,
    extended_unified,
    fisheye,
    ocamcalib,
    pinhole,
    unified,
    woodscape,
)
from outframe.cameras.parameters import (
    Rows,
    as_tuples,
    camera_matrix,
    check_shape,
    checked_size,
    scaling_matrix,
    transform,
)
from outframe.cameras.profiles import Angular, Pinhole
from outframe.common.arrays import Doubles
from outframe.common.errors import CalibrationError, InputError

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
        rectification: ROS's R and P, if the calibration gave them. They are only passed on.
    """

    width: int
    height: int
    lens: Lens
    matrix: Rows
    rectification: Rectification | None = field(default=None, compare=False)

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
        from outframe.cameras.files.load import load_optics  # its parsers are slow to import

        with naming(path):
            optics, calibrated_size = load_optics(Path(path), name, size)
            camera = camera_of(*calibrated_size, optics)
            return camera if size is None else camera.resized(*size)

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
        return camera_of(width, height, pinhole(fx, fy, cx, cy, distortion, skew))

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
        return camera_of(width, height, fisheye(fx, fy, cx, cy, distortion, skew))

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
        return camera_of(width, height, unified(fx, fy, cx, cy, xi, distortion, skew))

    @staticmethod
    def double_sphere(
        width: int, height: int, fx: float, fy: float, cx: float, cy: float, xi: float, alpha: float
    ) -> "Camera":
        """The double sphere model: `ds` in Basalt and Kalibr."""
        return camera_of(width, height, double_sphere(fx, fy, cx, cy, xi, alpha))

    @staticmethod
    def extended_unified(
        width: int,
        height: int,
        fx: float,
        fy: float,
        cx: float,
        cy: float,
        alpha: float,
        beta: float,
    ) -> "Camera":
        """The extended unified model: `eucm` in Basalt and Kalibr. Basalt's `ucm` has beta 1."""
        return camera_of(width, height, extended_unified(fx, fy, cx, cy, alpha, beta))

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
        return camera_of(width, height, ocamcalib(polynomial, cx, cy, stretch))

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
        return camera_of(width, height, woodscape(polynomial, cx, cy, aspect_ratio))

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
        scaling = scaling_matrix(width / self.width, height / self.height)
        return self._regridded(width, height, scaling)

    def fitted_to(self, width: int, height: int) -> "Camera":
        """Like `resized`, but only to the same shape, give or take a pixel on each side."""
        check_shape((self.width, self.height), checked_size(width, height))
        return self.resized(width, height)

    def padded(self, margins: tuple[int, int, int, int]) -> "Camera":
        """The same lens on a picture larger by (left, top, right, bottom) pixels."""
        left, top, right, bottom = margins
        width, height = self.width + left + right, self.height + top + bottom
        return self._regridded(width, height, camera_matrix(1, 1, left, top))

    def _regridded(self, width: int, height: int, old_to_new: Doubles) -> "Camera":
        matrix = as_tuples(old_to_new @ np.array(self.matrix))
        rectification = self.rectification and self.rectification.regridded(old_to_new)
        return Camera(width, height, self.lens, matrix, rectification)


def camera_of(width: int, height: int, optics: Optics) -> Camera:
    """The camera whose lens follows its formula out to the corners of this picture."""
    width, height = checked_size(width, height)
    lens, matrix, rectification = optics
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
    return Camera(width, height, lens, as_tuples(matrix), rectification)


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
