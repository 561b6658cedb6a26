"""A rendered street, for any lens, with exact depth, pose and flow.

The world's axes are those of a level camera that looks down the street: x right, y down,
z forward, in metres. The ground is the plane y = 0, and a junction lies at the origin.
"""

from outframe.scenes.routes import Route, carried, mounted, spin, standstill, stop, straight, turn
from outframe.scenes.scene import Scene, Shot
from outframe.scenes.traffic import Car

__all__ = [
    "Car",
    "Route",
    "Scene",
    "Shot",
    "carried",
    "mounted",
    "spin",
    "standstill",
    "stop",
    "straight",
    "turn",
]
