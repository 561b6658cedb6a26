"""A camera's trajectory, from a bag's odometry and the camera's mounting on the body."""

from collections.abc import Sequence

import numpy as np

from outframe.common.arrays import Doubles
from outframe.common.errors import InputError
from outframe.media.bags.bag import NANOSECONDS, stamp_of
from outframe.media.bags.topic import Topic
from outframe.media.bags.transforms import ODOMETRY, FrameTree, check_optical, row_of
from outframe.media.poses import Trajectory, rigid

_INSTEAD = "give the camera's own poses as a TUM file, or leave --poses out"


def read_odometry(topic: Topic, name: str) -> Trajectory:
    """The poses of the camera of `topic`, from the odometry topic `name` in the same bag."""
    bag = topic.bag
    source = bag.find(name)
    if source is None or bag.types[source] != ODOMETRY:
        raise InputError(
            f"{name} is neither a file nor a nav_msgs/Odometry topic of {bag.path}. "
            f"Its odometry topics are: {bag.listed(bag.topics(ODOMETRY))}."
        )
    mounting = _mounting(topic, bag.first(source).child_frame_id)
    stamps, rows = [], []
    for logged, message in bag.messages(source):
        stamps.append(stamp_of(message) or logged)
        rows.append(row_of(message.pose.pose.position, message.pose.pose.orientation))
    poses = rigid(rows) @ mounting
    valid = np.isfinite(poses).all(axis=(1, 2))  # a lost estimator sends zeros or NaN
    times, order = np.unique(np.array(stamps)[valid] / NANOSECONDS, return_index=True)
    if not len(times):
        raise InputError(f"{source} in {bag.path} holds no valid pose. Leave --poses out.")
    return Trajectory(poses[valid][order], times)


def read_mountings(topics: Sequence[Topic]) -> dict[str, Doubles]:
    """By topic name, each camera's pose in the first one's frame, from the bag's /tf_static."""
    tree = FrameTree.static_in(topics[0].bag)
    return {each.name: _joined(each, tree, topics[0].frame_id, "", "") for each in topics}


def _mounting(topic: Topic, body: str) -> Doubles:
    """Camera-to-body, through the bag's static transforms."""
    tree = FrameTree.static_in(topic.bag)
    mounting = _joined(topic, tree, body, "the odometry's ", f", {_INSTEAD}")
    check_optical(f"{topic.name} in {topic.path}", topic.frame_id, body, mounting, _INSTEAD)
    return mounting


def _joined(topic: Topic, tree: FrameTree, base: str, whose: str, instead: str) -> Doubles:
    if (pose := tree.pose(topic.frame_id, base)) is None:
        raise InputError(
            f"The mounting of {topic.name} is unknown: no static transforms in {topic.path} join "
            f"its frame {topic.frame_id!r} to {whose}{base!r}. Record /tf_static too{instead}."
        )
    return pose
