"""Each lens model's own formula for how far from the image centre a ray lands.

A profile maps a ray's *slant* to a radius in focal lengths. The slant is the angle from the optical
axis, except for `Pinhole`, where it is that angle's tangent.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.polynomial import polyval

from outframe.arrays import Doubles


class Profile:
    """The formula as published: free to turn back or blow up where it was not calibrated."""

    def radius(self, slant: Doubles) -> Doubles:
        raise NotImplementedError

    def undistorted(self, slant: Doubles) -> Doubles:
        """The radius that tangential distortion is a function of."""
        return slant


@dataclass(frozen=True)
class Pinhole(Profile):
    """OpenCV's rational model: k1..k3 above the line, k4..k6 below."""

    above: tuple[float, ...] = (0.0, 0.0, 0.0)
    below: tuple[float, ...] = (0.0, 0.0, 0.0)

    def radius(self, slant: Doubles) -> Doubles:
        return slant * _even(slant, self.above) / _even(slant, self.below)


@dataclass(frozen=True)
class Angular(Profile):
    """A polynomial in the angle, lowest power first: f-theta, Kannala-Brandt and WoodScape."""

    coefficients: tuple[float, ...] = (0.0, 1.0)

    def radius(self, slant: Doubles) -> Doubles:
        return np.asarray(polyval(slant, self.coefficients))


@dataclass(frozen=True)
class Unified(Profile):
    """Mei and Rives: the unit sphere, seen by a pinhole `xi` behind its centre."""

    xi: float
    radial: tuple[float, ...]

    def undistorted(self, slant: Doubles) -> Doubles:
        return np.sin(slant) / (np.cos(slant) + self.xi)

    def radius(self, slant: Doubles) -> Doubles:
        plain = self.undistorted(slant)
        return plain * _even(plain, self.radial)


@dataclass(frozen=True)
class Scaramuzza(Profile):
    """OCamCalib: the ray through radius r is (r, polynomial(r)), lowest power first."""

    coefficients: tuple[float, ...]

    def radius(self, slant: Doubles) -> Doubles:
        # The model runs from radius to angle, so it is inverted by a table.
        radii = np.tan(np.linspace(0, np.pi / 2, 2**17, endpoint=False))
        angles = np.arctan2(radii, polyval(radii, self.coefficients))
        rising = np.logical_and.accumulate(np.diff(angles, prepend=-1) > 0)
        return np.asarray(np.interp(slant, angles[rising], radii[rising], right=np.nan))


def _even(x: Doubles, coefficients: tuple[float, ...]) -> Doubles:
    """1 + k1 x^2 + k2 x^4 + ..."""
    return np.asarray(polyval(x * x, (1.0, *coefficients)))
