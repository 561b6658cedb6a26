"""A video to try the app on: a walk towards a junction, while a red car crosses it."""

from collections.abc import Iterator
from pathlib import Path

from outframe.cameras import Camera
from outframe.common.arrays import Image
from outframe.common.progress import Progress, Stage
from outframe.media import write_video
from outframe.scenes import Car, Scene, carried, straight

_FRAMES, _RATE = 48, 24
_STAGE = Stage("Rendering the example")


def write_example(path: Path, progress: Progress) -> None:
    _STAGE.report(progress, 0, _FRAMES)
    route = carried(straight(1.6, start=-15.0), shake=0.3)
    scene = Scene(Camera.from_fov(640, 360, 70), route, cars=[Car.crossing(at=0.9, speed=5.0)])

    def images() -> Iterator[Image]:
        for done, shot in enumerate(scene.clip(_FRAMES, rate=_RATE), start=1):
            yield shot.image
            _STAGE.report(progress, done, _FRAMES)

    write_video(path, images(), rate=_RATE)
