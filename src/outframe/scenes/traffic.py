"""Cars that move."""

from dataclasses import dataclass
from typing import Self

from outframe.scenes.plan import LANE
from outframe.scenes.routes import Route
from outframe.scenes.textures import Colour


@dataclass(frozen=True)
class Car:
    """A car at constant speed. It passes through whatever is in its way.

    Attributes:
        x, z: Where its centre is at time 0.
        speed: In m/s, along z or, if `across`, along x. May be negative.
        colour: RGB in 0..1.
    """

    x: float
    z: float
    speed: float
    across: bool = False
    colour: Colour = (0.85, 0.13, 0.1)

    @classmethod
    def overtaking(cls, route: Route, *, at: float = 0.0, speed: float = 13.0) -> Self:
        """In the left-hand lane, level with the camera at time `at`."""
        return cls(-LANE, route(at)[2, 3] - speed * at, speed, colour=(0.15, 0.4, 0.85))

    @classmethod
    def oncoming(cls, route: Route, *, at: float = 1.5, speed: float = 8.0) -> Self:
        """Coming the other way, level with the camera at time `at`."""
        return cls(-LANE, route(at)[2, 3] + speed * at, -speed, colour=(0.98, 0.75, 0.12))

    @classmethod
    def crossing(cls, *, at: float = 0.0, speed: float = 8.0) -> Self:
        """Crossing the junction, dead ahead at time `at`; from the left if `speed` is positive."""
        return cls(LANE - speed * at, -LANE if speed > 0 else LANE, speed, across=True)

    @property
    def velocity(self) -> tuple[float, float, float]:
        return (self.speed, 0.0, 0.0) if self.across else (0.0, 0.0, self.speed)
