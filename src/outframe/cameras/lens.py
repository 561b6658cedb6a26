"""Rays to and from the image plane: exact over the real image, and one-to-one beyond it.

A calibration polynomial means nothing outside the picture that it was fitted to, and often turns
back there. So a profile is followed only up to a *knee*: the picture's farthest corner, or the
point just short of where the formula turns back. From there its slope eases to the lens's mean
slope, which leaves a distortion-free lens unchanged, and tangential distortion levels off.

Points on the image plane are complex numbers x + iy, in focal lengths.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from outframe.cameras.profiles import Pinhole, Profile
from outframe.common.arrays import Array, Doubles

_STEPS = 2**15  # table intervals up to the knee: interpolation is good to about 1e-6 pixels
_EASING_STEPS = _STEPS // 4
_FLATTEST = 0.1  # radius per angle, as a share of its mean, below which a formula is turning back
_TOLERANCE = 1e-10  # focal lengths
_MAX_ITERATIONS = 60


class _Curve:
    """A function tabulated at even steps from zero, and straight past the table's end."""

    def __init__(self, step: float, values: Doubles) -> None:
        self.slants = step * np.arange(len(values))
        self.values = values
        self._step = step
        self._slopes = np.diff(values) / step

    def at(self, slant: Doubles) -> tuple[Doubles, Doubles]:
        """The value and the slope."""
        index = np.fmin(slant / self._step, len(self._slopes) - 1).astype(np.intp)
        slope = self._slopes[index]
        return self.values[index] + slope * (slant - index * self._step), slope

    def rough_inverse(self, value: Doubles) -> Doubles:
        within = np.interp(value, self.values[::64], self.slants[::64])
        return np.asarray(within + np.maximum(value - self.values[-1], 0) / self._slopes[-1])


@dataclass(frozen=True)
class Lens:
    """A radial profile with OpenCV's tangential and thin-prism terms.

    Attributes:
        profile: The radial formula.
        tangential: p2 + i p1.
        prism: s1 + i s3, and s2 + i s4.
        image_radius: How far from the centre the calibrated picture reaches.
    """

    profile: Profile
    tangential: complex = 0j
    prism: tuple[complex, complex] = (0j, 0j)
    image_radius: float = 1.0

    @property
    def exact_radius(self) -> float:
        """How far from the centre the profile's own formula is followed."""
        return float(_curves(self)[0].values[_STEPS])

    def project(self, rays: Doubles) -> Array:
        """(N, 3) rays to (N,) points; NaN where the lens forms no image."""
        sideways = rays[:, 0] + 1j * rays[:, 1]
        length, forward = np.abs(sideways), rays[:, 2]
        slant = length / forward if self._is_pinhole else np.arctan2(length, forward)
        imaged = (forward > 0) if self._is_pinhole else (forward > 0) | (length > 0)
        slant[~imaged] = np.nan
        heading = _unit(sideways, length)
        radii, squares = _curves(self)
        points = radii.at(slant)[0] * heading
        if self._is_decentred:
            points += self._decentring(squares.at(slant)[0], heading)[0]
        return points

    def unproject(self, points: Array) -> Doubles:
        """(N,) points to (N, 3) unit rays; NaN past the ray that points straight back."""
        slant, heading = self._solve(points)
        if self._is_pinhole:
            forward = 1 / np.sqrt(1 + slant * slant)
            length = slant * forward
        else:
            slant[slant > np.pi + _TOLERANCE] = np.nan
            forward, length = np.cos(slant), np.sin(slant)
        return np.stack([length * heading.real, length * heading.imag, forward], axis=-1)

    @property
    def _is_pinhole(self) -> bool:
        return isinstance(self.profile, Pinhole)

    @property
    def _is_decentred(self) -> bool:
        return any((self.tangential, *self.prism))

    def _decentring(self, square: Doubles, heading: Array) -> tuple[Array, Array]:
        """The shift at a squared undistorted radius, and its derivative by that square."""
        rate = 2 * self.tangential + self.prism[0] + self.tangential.conjugate() * heading * heading
        if not self.prism[1]:
            return square * rate, rate
        return square * (rate + self.prism[1] * square), rate + 2 * self.prism[1] * square

    def _solve(self, points: Array) -> tuple[Doubles, Array]:
        """Each point's slant and unit heading, by Newton steps on the points still unsettled."""
        radii, squares = _curves(self)
        distance = np.abs(points)
        slants, headings = radii.rough_inverse(distance), _unit(points, distance)
        unsettled: Array = np.arange(len(points))
        for _ in range(_MAX_ITERATIONS):
            slant, target = slants[unsettled], points[unsettled]
            radius, slope = radii.at(slant)
            if self._is_decentred:
                heading = headings[unsettled]
                square, square_slope = squares.at(slant)
                shift, rate = self._decentring(square, heading)
                slope += square_slope * (rate * heading.conj()).real
                target -= shift
                distance = np.abs(target)
                headings[unsettled] = _unit(target, distance)
                error = np.abs(target - radius * heading)
            else:
                distance = np.abs(target)
                error = np.abs(distance - radius)
            slants[unsettled] = np.maximum(slant + (distance - radius) / slope, 0)
            unsettled = unsettled[error > _TOLERANCE * (1 + distance)]
            if not len(unsettled):
                break
        slants[unsettled] = np.nan
        return slants, headings


def _unit(points: Array, length: Doubles) -> Array:
    return np.asarray(points * (1 / np.maximum(length, np.finfo(float).tiny)))


@lru_cache(maxsize=16)
def _curves(lens: Lens) -> tuple[_Curve, _Curve]:
    """The radius, and the squared undistorted radius, against the slant."""
    with np.errstate(all="ignore"):
        slants, step = np.linspace(0, _knee(lens), _STEPS + 1, retstep=True)
        radii, squares = lens.profile.radius(slants), lens.profile.undistorted(slants) ** 2
    return (
        _Curve(float(step), _eased(radii, final_rise=radii[-1] / _STEPS)),
        _Curve(float(step), _eased(squares, final_rise=0)),
    )


def _eased(values: Doubles, final_rise: float) -> Doubles:
    """The table, lengthened by steps whose rise goes evenly from its last one to `final_rise`."""
    rises = np.linspace(values[-1] - values[-2], final_rise, _EASING_STEPS)
    return np.concatenate([values, values[-1] + np.cumsum(rises)])


def _knee(lens: Lens) -> float:
    """The slant up to which the profile's own formula is both needed and one-to-one."""
    pinhole = isinstance(lens.profile, Pinhole)
    angles, step = np.linspace(0, np.pi / 2 if pinhole else np.pi, 2**13, retstep=True)
    slants = np.tan(angles) if pinhole else angles
    radii, squares = lens.profile.radius(slants), lens.profile.undistorted(slants) ** 2
    rate = 3 * abs(lens.tangential) + abs(lens.prism[0]) + abs(lens.prism[1]) * squares
    largest_shift = squares * rate
    rises = np.diff(radii) - np.abs(np.diff(largest_shift))
    rising = rises > _FLATTEST * step * radii[1:] / angles[1:]
    needed = (radii - largest_shift)[:-1] < lens.image_radius
    return float(slants[max(np.logical_and.accumulate(rising & needed).sum(), 1)])
