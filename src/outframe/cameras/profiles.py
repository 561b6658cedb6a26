"""Each lens model's own formula for how far from the image centre a ray lands.

A profile maps a ray's *slant* to a radius in focal lengths. The slant is the angle from the optical
axis, except for `Pinhole`, where it is that angle's tangent.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.polynomial import polyval

from outframe.common.arrays import Doubles

_SPIKE_GAP = 0.005  # the relative distance within which a zero counts as cancelling a pole
_BRIDGE = 20  # a bridge's squared half-width over that distance: wide enough to keep rising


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
        """The formula, less its spikes.

        OpenCV's calibration often leaves a pole beside a zero that all but cancels it. The pair
        is a spike on one thin ring of the picture; that ring is bridged, and the rest is exact.
        """
        square = slant * slant
        zeros = np.roots((1, *self.above))  # the numerator is the product of 1 - zero r^2
        gain = np.ones(len(slant), complex)
        for pole in np.roots((1, *self.below)):
            distance = 1 - pole * square
            zeros = zeros[np.argsort(np.abs(zeros - pole))]
            if 0 < (gap := abs(zeros[0] - pole)) < _SPIKE_GAP * abs(pole):
                softened = np.maximum(np.abs(distance) ** 2, _BRIDGE * gap / abs(pole))
                gain *= 1 + (pole - zeros[0]) * square * distance.conj() / softened
                zeros = zeros[1:]
            else:
                gain /= distance
        for zero in zeros:
            gain *= 1 - zero * square
        return np.asarray(slant * gain.real)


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
        return np.asarray(plain * polyval(plain * plain, (1, *self.radial)))


@dataclass(frozen=True)
class DoubleSphere(Profile):
    """Usenko, Demmel and Cremers: two unit spheres `xi` apart, and a pinhole placed by `alpha`."""

    xi: float
    alpha: float

    def radius(self, slant: Doubles) -> Doubles:
        sideways, forward = np.sin(slant), np.cos(slant) + self.xi
        depth = self.alpha * np.hypot(sideways, forward) + (1 - self.alpha) * forward
        return np.asarray(sideways / depth)


@dataclass(frozen=True)
class ExtendedUnified(Profile):
    """Khomutenko, Garcia and Martinet: the unified model, on an ellipsoid shaped by `beta`."""

    alpha: float
    beta: float

    def radius(self, slant: Doubles) -> Doubles:
        sideways, forward = np.sin(slant), np.cos(slant)
        distance = np.sqrt(self.beta * sideways**2 + forward**2)
        return np.asarray(sideways / (self.alpha * distance + (1 - self.alpha) * forward))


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
