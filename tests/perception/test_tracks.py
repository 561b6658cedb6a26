"""Objects that leave the view, on views whose geometry is known exactly."""

import json
import math
from types import SimpleNamespace

import numpy as np
import pytest

from outframe import Camera, Origin, OutputError, View
from outframe.perception import Perceiver, perceive_file
from outframe.view import Geometry

pytest.importorskip("stonesoup")

FOCAL, SENSOR = 200, slice(150, 450)
CAMERA = Camera.pinhole(600, 200, FOCAL, FOCAL, 299.5, 99.5)


def view_at(x=0.0, depth=10.0, *, metric=True):
    """From a camera that stands `x` to the right of the origin, and faces a wall."""
    view = View.of_seen(np.zeros((200, 600, 3), np.uint8))
    view.origin[:], view.age[:] = Origin.RECALLED, 3
    view.origin[:, SENSOR], view.age[:, SENSOR] = Origin.SEEN, 0
    pose = np.eye(4) + x * np.eye(4, k=3)
    geometry = Geometry(pose, True, metric, lambda: np.full((200, 600), depth, np.float32))
    return View(*view.planes, geometry=geometry)


def box_from(x):
    """Of a car on the wall, 2 wide, whose middle is 5 to the right of the origin."""
    middle = 300 + FOCAL * (5 - x) / 10
    return middle - 20, 90, middle + 20, 110


def follower():
    found = []
    step = Perceiver(SimpleNamespace(graded=lambda _: found)).follow(CAMERA)

    def follow(view, seconds, *sure, weak=()):
        found[:] = sure, weak
        return step(view, seconds).detections

    return follow


def test_an_object_keeps_its_identity_and_class_in_the_margin():
    follow = follower()
    places = [0, -0.2, -0.4, -0.6, -0.8, -4, -4.1, -7]  # with jumps of more than its width
    for number, x in enumerate(places):
        label = "car" if x > -4 else "suitcase"
        (car,) = follow(view_at(x), number / 10, (box_from(x), label, 0.9))
        assert (car.id, car.label, car.predicted) == (1, "car", False)
    assert (car.recalled, car.last_seen) == (1, pytest.approx(0.3))
    assert car.bearing == pytest.approx(math.degrees(math.atan2(12, 10)), abs=0.3)
    assert car.range == pytest.approx(math.hypot(12, 10), rel=0.01)

    (car,) = follow(view_at(-8), 0.8)
    assert (car.id, car.predicted, car.last_seen) == (1, True, pytest.approx(0.4))
    assert car.box == pytest.approx(box_from(-8), abs=3)
    assert [len(follow(view_at(-8), seconds)) for seconds in (0.9, 1)] == [1, 0]
    assert follow(view_at(-8), 1.1, (box_from(-8), "car", 0.8))[0].id == 1


def test_a_moving_object_is_predicted_across_dropped_frames():
    follow = follower()
    for seconds in np.arange(10) / 10:
        follow(view_at(), seconds, (box_from(-3 * seconds + 1), "car", 0.9))
    (car,) = follow(view_at(), 1.3)
    assert car.box == pytest.approx(box_from(-2.9), abs=2)


def test_a_weak_detection_carries_an_object_through_the_fill_and_starts_none():
    follow = follower()
    for number in range(12):
        x, other = -number / 2, ((200, 20, 240, 40), "dog", 0.4)
        sure, weak = [(box_from(x), "car", 0.9)], [other, (box_from(x), "boat", 0.4)]
        found = follow(view_at(x), number / 10, *sure[: number < 6], weak=weak[: 1 + (number >= 6)])
        assert [(it.id, it.label, it.predicted) for it in found] == [(1, "car", False)]
    assert (found[0].score, found[0].recalled) == (0.4, 1)
    assert follow(view_at(-6), 1.2) == []  # it had faded, so it is not predicted


def test_an_object_that_is_lost_at_the_edge_of_the_canvas_has_left():
    follow = follower()
    for number, x in enumerate([0, 0, 0, 0, 0, -9.5]):
        assert follow(view_at(x), number / 10, (box_from(x), "car", 0.9))[0].id == 1
    assert follow(view_at(-9.5), 0.6) == []


def test_a_double_detection_does_not_take_an_identity():
    follow, car, double = follower(), (box_from(0), "car", 0.9), ((380, 80, 420, 110), "car", 0.8)
    for number, found in enumerate([[car], [car], [car], [car, double]]):
        follow(view_at(), number / 10, *found)
    assert [it.id for it in follow(view_at(), 0.4, double)] == [1]


def test_one_wrong_depth_does_not_throw_a_prediction_off():
    """As when a post passes before it."""
    follow = follower()
    for number in range(8):
        view = view_at(-number / 4, depth=5 if number == 7 else 10)
        follow(view, number / 10, (box_from(-number / 4), "car", 0.9))
    (car,) = follow(view_at(-4), 0.8)
    assert car.box == pytest.approx(box_from(-4), abs=20)  # by that depth alone, 45 too far


def test_what_no_sensor_saw_is_dropped():
    follow, smear, nose = follower(), (500, 40, 560, 80), (430, 120, 490, 160)
    for number in range(8):
        found = follow(view_at(), number / 10, (smear, "umbrella", 0.88), (nose, "car", 0.9))
        assert [it.label for it in found] == ["car"] * (number >= 2)
    neighbours = view_at()
    neighbours.age[:] = 0
    assert follow(neighbours, 0.8, (smear, "umbrella", 0.88))[-1].label == "umbrella"


def test_an_object_that_vanishes_in_plain_view_is_not_predicted():
    follow = follower()
    for number in range(8):
        follow(view_at(), number / 10, (box_from(0), "car", 0.9))
    assert follow(view_at(), 0.8) == []


def test_a_new_start_gives_new_identities_and_an_unknown_scale_no_range():
    follow, car = follower(), (box_from(0), "car", 0.9)
    found = [follow(view_at(metric=False), seconds, car)[0] for seconds in (5, 5.1, 0, 60)]
    assert [(it.id, it.range) for it in found] == [(1, None), (1, None), (2, None), (3, None)]


def test_a_bag_gets_vision_msgs_beside_an_undrawn_picture(tmp_path):
    pytest.importorskip("rosbags")
    from robots.recordings import drive, pixels, played
    from robots.test_bags import OUT, with_odometry

    perceiver = Perceiver(lambda _: [((140, 90, 170, 110), "car", 0.9)], lambda it: it.argmax(2))
    source, output = with_odometry(tmp_path / "in.bag"), tmp_path / "out.mcap"
    perceive_file(source, output, perceiver, poses="/odom")
    last = {topic.removeprefix(f"{OUT}/"): it[-1][1] for topic, it in played(output).items()}
    line = json.loads(last["objects"].data)
    (car,), (message,) = line["detections"], last["detections"].detections
    assert (line["format_version"], line["frame"], car["id"], message.id) == (2, 5, 1, "1")
    assert message.header == last["image"].header
    assert (message.bbox.size_x, message.results[0].hypothesis.class_id) == (30, "car")
    left, top, _, _ = line["margins"]
    shot, point = drive()[-1], message.results[0].pose.pose.position
    assert np.array_equal(pixels(last["image"])[top:, left:][:96, :160], shot.image)
    assert np.array_equal(last["classes"].data[::2], pixels(last["image"]).argmax(2).ravel())
    assert math.hypot(point.x, point.y, point.z) == pytest.approx(car["range"])
    k = last["camera_info"].k.reshape(3, 3)
    assert k @ (point.x, point.y, point.z) / point.z == pytest.approx((154.5, 99.5, 1))
    with pytest.raises(OutputError, match="Leave --json out"):
        perceive_file(source, tmp_path / "b.bag", perceiver, json_path=tmp_path / "b.jsonl")
