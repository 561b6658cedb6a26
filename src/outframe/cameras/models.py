"""From the numbers of each lens model to a lens and a matrix. `Camera` documents the models."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from outframe.cameras.lens import Lens
from outframe.cameras.parameters import (
    Rows,
    as_tuples,
    camera_matrix,
    coefficients,
    finite_numbers,
    tilt_matrix,
)
from outframe.cameras.profiles import (
    Angular,
    DoubleSphere,
    ExtendedUnified,
    Pinhole,
    Scaramuzza,
    Unified,
)
from outframe.common.arrays import Doubles
from outframe.common.errors import CalibrationError


class Rectification(NamedTuple):
    """ROS's R (3x3) and P (3x4). P's last column holds a stereo pair's baseline."""

    rotation: Rows
    projection: Rows

    def regridded(self, old_to_new: Doubles) -> "Rectification":
        return self._replace(projection=as_tuples(old_to_new @ np.array(self.projection)))


class Optics(NamedTuple):
    """A camera less its picture's size. `matrix` is 3x3, from the image plane to pixels."""

    lens: Lens
    matrix: Doubles
    rectification: Rectification | None = None


def pinhole(
    fx: float, fy: float, cx: float, cy: float, distortion: ArrayLike = (), skew: float = 0
) -> Optics:
    k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, *tilt = coefficients(distortion, 14, "pinhole")
    profile = Pinhole((k1, k2, k3), (k4, k5, k6))
    lens = Lens(profile, complex(p2, p1), (complex(s1, s3), complex(s2, s4)))
    return Optics(lens, camera_matrix(fx, fy, cx, cy, skew) @ tilt_matrix(*tilt))


def fisheye(
    fx: float, fy: float, cx: float, cy: float, distortion: ArrayLike = (), skew: float = 0
) -> Optics:
    k1, k2, k3, k4 = coefficients(distortion, 4, "fisheye")
    profile = Angular((0, 1, 0, k1, 0, k2, 0, k3, 0, k4)) if k1 or k2 or k3 or k4 else Angular()
    return Optics(Lens(profile), camera_matrix(fx, fy, cx, cy, skew))


def unified(
    fx: float,
    fy: float,
    cx: float,
    cy: float,
    xi: float,
    distortion: ArrayLike = (),
    skew: float = 0,
) -> Optics:
    k1, k2, p1, p2 = coefficients(distortion, 4, "unified")
    (xi,) = finite_numbers(xi, "xi")
    return Optics(Lens(Unified(xi, (k1, k2)), complex(p2, p1)), camera_matrix(fx, fy, cx, cy, skew))


def double_sphere(fx: float, fy: float, cx: float, cy: float, xi: float, alpha: float) -> Optics:
    xi, alpha = finite_numbers((xi, alpha), "xi and alpha")
    if xi <= -1 or not 0 <= alpha <= 1:
        raise CalibrationError(
            f"The double sphere model needs xi above -1 and alpha from 0 to 1, not {xi:g} and "
            f"{alpha:g}. Check their order."
        )
    return Optics(Lens(DoubleSphere(xi, alpha)), camera_matrix(fx, fy, cx, cy))


def extended_unified(
    fx: float, fy: float, cx: float, cy: float, alpha: float, beta: float = 1
) -> Optics:
    alpha, beta = finite_numbers((alpha, beta), "alpha and beta")
    if beta <= 0 or not 0 <= alpha <= 1:
        raise CalibrationError(
            f"The extended unified model needs alpha from 0 to 1 and beta above 0, not {alpha:g} "
            f"and {beta:g}. Check their order."
        )
    return Optics(Lens(ExtendedUnified(alpha, beta)), camera_matrix(fx, fy, cx, cy))


def ocamcalib(polynomial: ArrayLike, cx: float, cy: float, stretch: ArrayLike) -> Optics:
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
    return Optics(Lens(profile), matrix)


def woodscape(polynomial: ArrayLike, cx: float, cy: float, aspect_ratio: float) -> Optics:
    terms = finite_numbers(polynomial, "polynomial") or (0.0,)
    matrix = camera_matrix(terms[0], terms[0] * aspect_ratio, cx, cy)
    return Optics(Lens(Angular((0, *(k / terms[0] for k in terms)))), matrix)
