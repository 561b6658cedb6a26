"""Filming a town through a camera."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from outframe.cameras import Camera
from outframe.common.arrays import Array, Doubles, Floats, Image, Mask
from outframe.common.parallel import parallel_for
from outframe.scenes import solids
from outframe.scenes.plan import TOWN
from outframe.scenes.routes import Route, straight
from outframe.scenes.shading import DAY, NIGHT, shade
from outframe.scenes.town import build_town
from outframe.scenes.tracing import Grid, Things, join_things, pack_things, trace
from outframe.scenes.traffic import Car

# Four rays for a pixel on an edge, on a rotated grid, each with a smaller footprint. A row
# weighs the pixel's direction and its steps across and down.
_SUBPIXELS = np.array(
    [[1, -0.375, -0.125], [1, 0.125, -0.375], [1, 0.375, 0.125], [1, -0.125, 0.375]]
    + [[0, 0.75, 0]] * 4
    + [[0, 0, 0.75]] * 4,
    np.float32,
)


@dataclass(frozen=True, eq=False)
class Shot:
    """One frame, with its ground truth at each pixel's centre.

    Attributes:
        image: (H, W, 3) uint8 RGB; black where the lens has no ray.
        depth: (H, W) range along the ray in metres; inf for sky, NaN where there is no ray.
        pose: 4x4 camera-to-world.
        timestamp: In seconds.
        car: (H, W) index into the scene's `cars`; -1 elsewhere.
    """

    image: Image
    depth: Floats
    pose: Doubles
    timestamp: float
    car: Array

    @property
    def moving(self) -> Mask:
        """(H, W), True on the scene's `cars`."""
        return self.car >= 0


class Scene:
    """A camera on a route through a town. A shot depends on its time alone, not on earlier ones.

    Args:
        camera: Any lens.
        route: The camera's pose at each time; `straight()` by default.
        seed: Picks the town.
        cars: The cars that move. Parked ones come with the town.
    """

    def __init__(
        self,
        camera: Camera,
        route: Route | None = None,
        *,
        seed: int = 0,
        cars: Sequence[Car] = (),
        night: bool = False,
    ) -> None:
        self.camera = camera
        self.route = route or straight()
        self.cars = tuple(cars)
        self._seed = seed
        self._town = town = build_town(seed, night)
        self._lighting = NIGHT if night else DAY
        self._pixels = np.indices((camera.height, camera.width), float)[::-1].reshape(2, -1).T
        self._rays = _rays_and_steps(camera, self._pixels)
        members = np.append(town.grid.members, len(town.things.bounds) + np.arange(len(cars)))
        self._grid = Grid(members, np.append(town.grid.starts, len(members)))

    def shot(self, time: float, *, exposure: float = 1.0, noise: float = 0.0) -> Shot:
        """Render the moment `time`, in seconds.

        Args:
            exposure: Multiplies the pixel values, which then clip.
            noise: The standard deviation of the sensor's noise, in grey levels.
        """
        shape = (self.camera.height, self.camera.width)
        pose = self.route(time)
        eye = (pose[0, 3] % TOWN, pose[1, 3], pose[2, 3] % TOWN)
        traffic = self._traffic(time, eye - pose[:3, 3])
        things = join_things(self._town.things, traffic)
        rays: Array = cv2.transform(self._rays, pose[:3, :3])
        colours, depth, surfaces = self._cast(rays, eye, things, traffic)

        edges = np.flatnonzero(_on_edge(surfaces.reshape(shape)) & ~np.isnan(depth.reshape(shape)))
        subrays = _SUBPIXELS @ rays.take(edges, axis=1).reshape(3, -1)
        samples, _, _ = self._cast(subrays.reshape(3, -1, 3), eye, things, traffic)
        colours[edges] = samples.reshape(4, -1, 3).mean(axis=0)

        colours *= 255 * exposure
        if noise:
            rng = np.random.default_rng([self._seed, int(np.float64(time).view(np.uint64))])
            colours += noise * rng.standard_normal(colours.shape, np.float32)
            colours[np.isnan(depth)] = 0
        image = cv2.convertScaleAbs(colours.clip(0).reshape(*shape, 3))
        first_solids = len(self._town.things.solids) + traffic.starts[:-1]
        car = np.searchsorted(4 * first_solids, surfaces, "right").astype(np.int16) - 1
        return Shot(image, depth.reshape(shape), pose, time, car.reshape(shape))

    def clip(self, count: int, *, rate: float = 30.0, noise: float = 0.0) -> Iterator[Shot]:
        """Render `count` shots one by one, from time 0, at `rate` frames a second."""
        return (self.shot(index / rate, noise=noise) for index in range(count))

    def flow(self, shot: Shot, time: float) -> Floats:
        """(H, W, 2) pixels (dx, dy) from each point in `shot` to where it is at `time`.

        Points that are hidden by then, or out of frame, have a flow too. It is NaN where the
        lens cannot project them.
        """
        velocities = np.array([*(car.velocity for car in self.cars), (0, 0, 0)])
        target = self.route(time)
        shift = velocities[shot.car.ravel()] * (time - shot.timestamp)
        shift += shot.pose[:3, 3] - target[:3, 3]
        # Dividing by the range, not multiplying, lets the sky through as a pure direction.
        rays = self._rays[0] @ shot.pose[:3, :3].T + shift / shot.depth.reshape(-1, 1)
        flow = self.camera.project(rays @ target[:3, :3]) - self._pixels
        return np.asarray(flow, np.float32).reshape(*shot.depth.shape, 2)

    def _traffic(self, time: float, shift: Doubles) -> Things:
        """The moving cars at `time`, shifted like the eye into the first copy of the town."""
        placed = []
        for car in self.cars:
            x, _, z = np.multiply(car.velocity, time) + shift
            heading = car.across + 2 * (car.speed < 0)
            placed.append(solids.placed(solids.car(car.colour), car.x + x, car.z + z, heading))
        return pack_things(placed)

    def _cast(
        self, rays: Floats, eye: solids.Vector, things: Things, traffic: Things
    ) -> tuple[Floats, Floats, Array]:
        count = rays.shape[1]
        ranges, surfaces = np.empty(count, np.float32), np.empty(count, np.int32)
        parallel_for(trace, count, rays[0], eye, things, self._grid, ranges, surfaces)
        colours = np.empty((count, 3), np.float32)
        look = (things.solids, traffic.bounds, self._town.atlas, self._lighting)
        parallel_for(shade, count, rays, eye, ranges, surfaces, *look, colours)
        return colours, ranges, surfaces


def _rays_and_steps(camera: Camera, pixels: Doubles) -> Floats:
    """(3, N, 3): each pixel's ray, and how it changes for one pixel across and one down."""
    rays = camera.unproject(pixels).reshape(camera.height, camera.width, 3)
    steps = [np.nan_to_num(np.gradient(rays, axis=axis)) for axis in (1, 0)]
    return np.array([rays, *steps], np.float32).reshape(3, -1, 3)


def _on_edge(surfaces: Array) -> Mask:
    """True where one of a pixel's four neighbours shows another surface."""
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    return cv2.morphologyEx(surfaces.astype(np.float32), cv2.MORPH_GRADIENT, cross) > 0
