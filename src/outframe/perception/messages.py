"""What was perceived, as ROS messages. ROS 1 and ROS 2 have different vision_msgs."""

import math
from typing import Any

import numpy as np

from outframe.expansion import Expander
from outframe.media.bags.bag import IMAGE, Message
from outframe.media.bags.messages import Dialect
from outframe.perception.detections import Detection
from outframe.perception.lines import line_of
from outframe.perception.percepts import Perceiver
from outframe.view import View

_VISION, _GEOMETRY, _TEXT = "vision_msgs/msg/", "geometry_msgs/msg/", "std_msgs/msg/String"
_ARRAY = {"Detection2DArray": "std_msgs/Header header; Detection2D[] detections"}
_DETECTION = "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox2D bbox"
_ROS1 = {
    "ObjectHypothesisWithPose": "int64 id; float64 score; geometry_msgs/PoseWithCovariance pose",
    "BoundingBox2D": "geometry_msgs/Pose2D center; float64 size_x; float64 size_y",
    "Detection2D": f"{_DETECTION}; sensor_msgs/Image source_img",
} | _ARRAY
_ROS2 = {
    "ObjectHypothesis": "string class_id; float64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis; "
    "geometry_msgs/PoseWithCovariance pose",
    "Point2D": "float64 x; float64 y",
    "Pose2D": "Point2D position; float64 theta",
    "BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
    "Detection2D": f"{_DETECTION}; string id",
} | _ARRAY


def percept_topics(dialect: Dialect, perceiver: Perceiver) -> dict[str, str]:
    """The type of each topic that `PerceptMessages` fills. They are made known to `dialect`."""
    fields = _ROS1 if dialect.is_ros1 else _ROS2
    dialect.define({_VISION + name: text.replace("; ", "\n") for name, text in fields.items()})
    found = {"detections": f"{_VISION}Detection2DArray", "objects": _TEXT}
    return (found if perceiver.detector else {}) | (
        {"classes": IMAGE} if perceiver.segmenter else {}
    )


class PerceptMessages:
    """Perceives in the views of one camera, and gives messages by their topics' names."""

    def __init__(self, perceiver: Perceiver, dialect: Dialect, expander: Expander) -> None:
        self._dialect, self._margins, self._frames = dialect, expander.margins, 0
        self._topics, self._step = (
            percept_topics(dialect, perceiver),
            perceiver.follow(expander.camera),
        )
        labels = getattr(perceiver.detector, "labels", {})
        self._numbers: dict[str, int] = {label: number for number, label in labels.items()}

    def __call__(self, header: Message, view: View, seconds: float) -> dict[str, Message]:
        percept, dialect, messages = self._step(view, seconds), self._dialect, {}
        if "detections" in self._topics:
            found = [self._detection(header, each) for each in percept.detections]
            messages["detections"] = dialect.make(self._topics["detections"], header, found)
            line = line_of(percept, self._frames, seconds, self._margins)
            messages["objects"] = dialect.make(_TEXT, line)
        if percept.classes is not None:
            messages["classes"] = dialect.image(header, percept.classes.astype(np.uint16))
        self._frames += 1
        return messages

    def _detection(self, header: Message, found: Detection) -> Message:
        def make(name: str, *values: Any) -> Message:
            return self._dialect.make(name if "/" in name else _VISION + name, *values)

        left, top, right, bottom = found.box
        centre, size = (
            ((left + right - 1) / 2, (top + bottom - 1) / 2),
            (right - left, bottom - top),
        )
        point = make(f"{_GEOMETRY}Point", *_position(found))
        placed = make(f"{_GEOMETRY}Pose", point, make(f"{_GEOMETRY}Quaternion", 0, 0, 0, 1))
        pose = make(f"{_GEOMETRY}PoseWithCovariance", placed, np.zeros(36))
        if not self._dialect.is_ros1:
            kind = make("ObjectHypothesis", found.label, found.score)
            box = make("BoundingBox2D", make("Pose2D", make("Point2D", *centre), 0), *size)
            results = [make("ObjectHypothesisWithPose", kind, pose)]
            return make("Detection2D", header, results, box, str(found.id))
        # There is no field for an identity, or for a class's name.
        numbers = self._numbers
        number = numbers.setdefault(found.label, max(numbers.values(), default=-1) + 1)
        box = make("BoundingBox2D", make(f"{_GEOMETRY}Pose2D", *centre, 0), *size)
        own = make("std_msgs/msg/Header", found.id, header.stamp, header.frame_id)
        empty = make(IMAGE, header, 0, 0, "", 0, 0, np.zeros(0, np.uint8))
        results = [make("ObjectHypothesisWithPose", number, found.score, pose)]
        return make("Detection2D", own, results, box, empty)


def _position(found: Detection) -> tuple[float, float, float]:
    """In the optical frame. NaN if unknown, since zero would be an obstacle at the lens."""
    if found.range is None or found.bearing is None or found.elevation is None:
        return math.nan, math.nan, math.nan
    bearing, elevation = math.radians(found.bearing), math.radians(found.elevation)
    level = found.range * math.cos(elevation)
    return level * math.sin(bearing), -found.range * math.sin(elevation), level * math.cos(bearing)
