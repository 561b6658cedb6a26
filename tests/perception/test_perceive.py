import json
import math
from collections import Counter

import cv2
import numpy as np
import pytest
from evaluation.footage import box_mask, pan, save
from hypothesis import given
from hypothesis import strategies as st

from outframe import Camera, InputError, Origin, OutputError, View
from outframe.cameras import Margins
from outframe.evaluation import Objects, Semantics, Trial, evaluate
from outframe.evaluation.objects import Thing, count_matches, read_kitti_labels
from outframe.evaluation.semantics import confusion, mean_iou
from outframe.perception import Perceiver, perceive, perceive_file
from outframe.perception.lines import line_of

CAMERA = Camera.pinhole(100, 40, 50, 50, 49.5, 19.5)


def banded_view(dtype=np.uint8):
    view = View.of_seen(np.full((40, 100, 3), np.iinfo(dtype).max, dtype))
    view.origin[:, 60:80], view.origin[:, 80:] = Origin.RECALLED, Origin.INVENTED
    return view


def test_a_detection_has_its_bearing_and_its_pixels_origins():
    perceiver = Perceiver(lambda image: [((50, 10, 90, 30), "car", image.max() / 510)])
    (car,) = perceiver(banded_view(np.uint16), CAMERA).detections
    assert (car.label, car.score, car.seen, car.recalled, car.invented) == (
        "car",
        0.5,
        0.25,
        0.5,
        0.25,
    )
    assert (car.bearing, car.elevation) == pytest.approx((math.degrees(math.atan(20 / 50)), 0))


def test_a_mostly_invented_detection_is_dropped_by_default():
    def detector(image):
        return [((75, 0, 120, 40), "ghost", 1), ((200, 0, 210, 9), "outside", 1)]

    assert Perceiver(detector)(banded_view(), CAMERA).detections == []
    (ghost,) = Perceiver(detector, max_invented=1)(banded_view(), CAMERA).detections
    assert (ghost.box, ghost.invented) == ((75, 0, 100, 40), 0.8)


def test_any_callable_sees_the_widened_picture():
    percepts = list(perceive(pan(count=2), by=0.2, segmenter=lambda image: image.argmax(2)))
    assert percepts[1].classes.shape == percepts[1].view.origin.shape > (72, 96)
    with pytest.raises(InputError, match="class number"):
        next(perceive(pan(), segmenter=lambda image: image))


def test_files_hold_boxes_outline_and_a_line_per_frame(tmp_path):
    source, lines = save(tmp_path / "in", pan(count=3)), tmp_path / "found.jsonl"
    perceiver = Perceiver(lambda image: [((40, 40, 70, 60), "car", 0.9)])
    perceive_file(source, tmp_path / "out", perceiver, json_path=lines, by=0.2)
    records = [json.loads(line) for line in lines.read_text().splitlines()]
    assert [(each["frame"], each["detections"][0]["seen"]) for each in records] == [
        (0, 1),
        (1, 1),
        (2, 1),
    ]
    left, top, _, _ = records[0]["margins"]
    shown = cv2.imread(sorted((tmp_path / "out").iterdir())[0], cv2.IMREAD_COLOR_RGB)
    assert (shown[59, 40:70] == 255).all()
    assert shown[top + 60, left - 1].tolist() == pytest.approx([255, 217, 0], abs=1)
    assert np.array_equal(shown[top + 65, left : left + 96], pan()[0][65])
    with pytest.raises(OutputError, match="overwrite the input"):
        perceive_file(source, tmp_path / "b", perceiver, json_path=source / "0.png", overwrite=True)


def test_a_line_still_holds_all_of_version_1():
    percept = Perceiver(lambda _: [((40, 10, 60, 30), "car", 0.5)])(banded_view(), CAMERA)
    line = json.loads(line_of(percept, 7, 0.25, Margins(1, 2, 3, 4)))
    (car,) = line.pop("detections")
    frame = {"frame": 7, "time": 0.25, "size": [100, 40], "margins": [1, 2, 3, 4]}
    assert line == {"format_version": 2, **frame}
    old = {"box": [40, 10, 60, 30], "label": "car", "score": 0.5, "bearing": 0, "elevation": 0}
    assert car.items() >= (old | {"seen": 1, "recalled": 0, "invented": 0}).items()


@given(st.integers(0, 999))
def test_mean_iou_equals_its_definition(seed):
    truth, found = np.random.default_rng(seed).integers(0, [[4], [6]], (2, 30))
    ious = [
        ((truth == c) & (found == c)).sum() / ((truth == c) | (found == c)).sum()
        for c in set(truth)
    ]
    assert mean_iou(confusion(truth, found)) == pytest.approx(np.mean(ious))


def test_matching_counts_each_object_once_and_only_in_the_hole():
    hole = banded_view().origin > 0
    unseen, missed, seen = (Thing((x, 0, x + 10, 10), "car") for x in (62, 75, 10))
    truth = [unseen, missed, seen, Thing((60, 20, 100, 40), None)]
    others = [
        Thing(missed.box, "dog"),
        Thing((70, 25, 80, 35), "car"),
        Thing((30, 0, 40, 9), "car"),
    ]
    counts = count_matches(truth, [unseen, unseen, seen, *others], hole)
    assert counts == Counter(frames=1, objects=2, hits=1, alarms=2)


@given(st.lists(st.text("0123 .-naCr", max_size=30), max_size=3))
def test_kitti_labels_are_read_or_refused(tmp_path_factory, lines):
    file = tmp_path_factory.getbasetemp() / "labels.txt"
    file.write_text("\r\n".join(["\ufeff7 0 Van 0 0 0 1 2 3 4", "", *lines]), "utf-8")
    if any(0 < len(line.split()) < 10 for line in lines):
        with pytest.raises(InputError, match="Line"):
            read_kitti_labels(file)
    elif not any(line.split() for line in lines):
        assert read_kitti_labels(file) == {7: [Thing((1, 2, 3, 4), "vehicle")]}


def test_the_tables_on_a_scene_with_known_answers(tmp_path):
    """A bright picture whose hole is black in the limited view, and bright again when filled."""
    data = save(tmp_path / "clip", [np.full((72, 96, 3), 200, np.uint8)] * 4)
    cv2.imwrite(mask := tmp_path / "mask.png", box_mask())
    (boxes := tmp_path / "boxes.txt").write_text("2 0 Car 0 0 0 30 20 46 44\n")
    labels = save(tmp_path / "labels", [np.where(box_mask(left=38), 1, 255).astype(np.uint8)] * 4)

    def segmenter(image):
        return (image[..., 0] > 100).astype(int)

    def detector(image):
        return [((60, 40, 92, 88), "truck", 1)] * int(image.min() > 100)

    def means(*meters, size):
        trial = Trial(data, ["smooth", "limited"], mask=mask, grow=0, size=size)
        return [method.means for method in evaluate(trial, meters=meters).methods.values()]

    smooth, limited = means(Semantics(segmenter), Objects(detector, boxes, 2), size=(192, 144))
    assert (smooth["miou_unseen"], limited["miou_unseen"], limited["miou_seen"]) == (1, 0, 1)
    assert limited["miou"] == pytest.approx(1 - (box_mask() > 0).mean())
    assert (smooth["unseen_recall"], smooth["false_alarms"], limited["unseen_recall"]) == (
        1,
        0.5,
        0,
    )
    assert (smooth["unseen_recall_kept"], smooth["false_alarms_kept"]) == (0, 0)
    assert means(Semantics(segmenter, labels), size="native")[1]["miou"] == 0.5
    (labels / "3.png").unlink()
    with pytest.raises(InputError, match="3 label pictures"):
        means(Semantics(segmenter, labels), size="native")
