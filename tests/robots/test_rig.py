import numpy as np
import pytest

from outframe import Camera, Expander, InputError, Rig
from outframe.scenes import Scene, mounted, straight

CAMERAS = {"front": Camera.from_fov(160, 96, 75), "side": Camera.from_fov(112, 112, 170)}


def test_each_camera_gets_what_it_would_alone():
    rig = Rig({name: Expander(camera) for name, camera in CAMERAS.items()})
    alone = {name: Expander(camera) for name, camera in CAMERAS.items()}
    scenes = {
        "front": Scene(CAMERAS["front"], straight()),
        "side": Scene(CAMERAS["side"], mounted(straight(), yaw=90)),
    }
    for index in range(5):
        time, names = index / 10, ["front"] if index == 2 else list(CAMERAS)
        shots = {name: scenes[name].shot(time) for name in names}
        poses = {"front": shots["front"].pose}
        views = rig.step({name: shot.image for name, shot in shots.items()}, time, poses)
        assert list(views) == names
        for name, shot in shots.items():
            expected = alone[name].step(shot.image, time, poses.get(name))
            np.testing.assert_array_equal(views[name].image, expected.image)
    assert all((view.origin == 1).any() for view in views.values())


def test_mistakes_are_named():
    expander, frame = Expander(CAMERAS["front"]), np.zeros((96, 160, 3), np.uint8)
    with pytest.raises(InputError, match="share one"):
        Rig({"front": expander, "rear": expander})
    rig = Rig({"front": expander})
    with pytest.raises(InputError, match="no camera 'rear'"):
        rig.step({"rear": frame})
    with pytest.raises(InputError, match="no timestamp"):
        rig.step({"front": frame}, {})
    with pytest.raises(InputError, match="A frame is 160x50"):
        rig.step({"front": frame[:50]})
