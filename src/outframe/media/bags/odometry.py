"""A camera's trajectory, from a bag's odometry and the camera's mounting on the body."""

import re

import numpy as np

from outframe.common.arrays import Doubles
from outframe.common.errors import InputError
from outframe.media.bags.bag import NANOSECONDS, Bag, Message, stamp_of
from outframe.media.bags.topic import Topic
from outframe.media.poses import Trajectory, rigid

_ODOMETRY = "nav_msgs/msg/Odometry"
_TRANSFORMS = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
_INSTEAD = "give the camera's own poses as a TUM file, or leave --poses out"


def read_odometry(topic: Topic, name: str) -> Trajectory:
    """The poses of the camera of `topic`, from the odometry topic `name` in the same bag."""
    bag = topic.bag
    source = bag.find(name)
    if source is None or bag.types[source] != _ODOMETRY:
        raise InputError(
            f"{name} is neither a file nor a nav_msgs/Odometry topic of {bag.path}. "
            f"Its odometry topics are: {bag.listed(bag.topics(_ODOMETRY))}."
        )
    mounting = _mounting(topic, bag.first(source).child_frame_id)
    stamps, rows = [], []
    for logged, message in bag.messages(source):
        stamps.append(stamp_of(message) or logged)
        rows.append(_row(message.pose.pose.position, message.pose.pose.orientation))
    poses = rigid(rows) @ mounting
    valid = np.isfinite(poses).all(axis=(1, 2))  # a lost estimator sends zeros or NaN
    times, order = np.unique(np.array(stamps)[valid] / NANOSECONDS, return_index=True)
    if not len(times):
        raise InputError(f"{source} in {bag.path} holds no valid pose. Leave --poses out.")
    return Trajectory(poses[valid][order], times)


def _mounting(topic: Topic, body: str) -> Doubles:
    """Camera-to-body, through the bag's static transforms."""
    body, camera = body.lstrip("/"), topic.frame_id.lstrip("/")
    links = _static_links(topic.bag)
    (body_root, body_pose), (root, camera_pose) = _rooted(body, links), _rooted(camera, links)
    if not (body and camera) or root != body_root or not np.isfinite(body_pose + camera_pose).all():
        raise InputError(
            f"The mounting of {topic.name} is unknown: no static transforms in {topic.path} join "
            f"its frame {camera!r} to the odometry's {body!r}. Record /tf_static too, {_INSTEAD}."
        )
    mounting = np.linalg.inv(body_pose) @ camera_pose
    if camera == body and not re.search(r"optical|cam(era)?_?\d*$", camera):
        raise InputError(
            f"{topic.name} and the odometry in {topic.path} are both in the frame {camera!r}, "
            "which seems to be the body's and not an optical frame (x right, y down, z forward). "
            f"Stamp the pictures with one that /tf_static joins to it, {_INSTEAD}."
        )
    # Pictures are often stamped with a frame whose x, not z, points along the lens.
    if camera != body and "optical" not in camera and mounting[2, 2] > 0.5:
        raise InputError(
            f"The frame {camera!r} of {topic.name} in {topic.path} has its z axis upward, so it "
            "seems not to be an optical frame (x right, y down, z forward). Stamp the pictures "
            f"with one that has 'optical' in its name, {_INSTEAD}."
        )
    return mounting


def _static_links(bag: Bag) -> dict[str, tuple[str, Doubles]]:
    """For each frame, its parent and its pose there."""
    return {
        each.child_frame_id.lstrip("/"): (
            each.header.frame_id.lstrip("/"),
            rigid(_row(each.transform.translation, each.transform.rotation)),
        )
        for topic in bag.topics(*_TRANSFORMS)
        if topic.endswith("tf_static")
        for _, message in bag.messages(topic)
        for each in message.transforms
    }


def _rooted(frame: str, links: dict[str, tuple[str, Doubles]]) -> tuple[str, Doubles]:
    """The top of a frame's tree, and its pose there."""
    pose, unused = np.eye(4), dict(links)
    while frame in unused:
        frame, step = unused.pop(frame)
        pose = step @ pose
    return frame, pose


def _row(position: Message, turn: Message) -> list[float]:
    return [position.x, position.y, position.z, turn.x, turn.y, turn.z, turn.w]
