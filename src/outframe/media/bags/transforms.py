"""ROS's tree of coordinate frames, from tf and odometry messages."""

import re

import numpy as np

from outframe.common.arrays import Doubles
from outframe.common.errors import InputError
from outframe.media.bags.bag import NANOSECONDS, Bag, Message, stamp_of
from outframe.media.poses import PoseHistory, rigid

ODOMETRY, TRANSFORMS = "nav_msgs/msg/Odometry", "tf2_msgs/msg/TFMessage"


class FrameTree:
    """Each frame's pose in its parent. Messages may be added on other threads."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._static: dict[str, Doubles] = {}
        self._moving: dict[str, PoseHistory] = {}

    @classmethod
    def static_in(cls, bag: Bag) -> "FrameTree":
        tree = cls()
        for topic in bag.topics(TRANSFORMS, "tf/msg/tfMessage"):
            if topic.endswith("tf_static"):
                for _, message in bag.messages(topic):
                    tree.add_static(message)
        return tree

    def add_static(self, message: Message) -> None:
        for each in message.transforms:
            pose = rigid(row_of(each.transform.translation, each.transform.rotation))
            self._static[self._link(each)] = pose

    def add_moving(self, message: Message) -> None:
        """A link's poses are kept once it has been asked for, as a robot has many joints."""
        for each in message.transforms:
            if history := self._moving.get(self._link(each)):
                pose = rigid(row_of(each.transform.translation, each.transform.rotation))
                history.add(stamp_of(each) / NANOSECONDS, pose)

    def add_odometry(self, message: Message) -> None:
        pose = rigid(row_of(message.pose.pose.position, message.pose.pose.orientation))
        self._history(self._link(message)).add(stamp_of(message) / NANOSECONDS, pose)

    def pose(self, frame: str, base: str, time: float = 0) -> Doubles | None:
        """`frame` in `base`, at a time in seconds. None if they are not joined at that time."""
        up, down = self._ancestors(frame), self._ancestors(base)
        common = next((each for each in up if each in down), None)
        if not common:
            return None
        ours, theirs = (self._along(it[: it.index(common)], time) for it in (up, down))
        return np.linalg.inv(theirs) @ ours if np.isfinite(ours + theirs).all() else None

    def _link(self, stamped: Message) -> str:
        child: str = stamped.child_frame_id.lstrip("/")
        self._parents[child] = stamped.header.frame_id.lstrip("/")
        return child

    def _history(self, frame: str) -> PoseHistory:
        return self._moving.get(frame) or self._moving.setdefault(frame, PoseHistory())

    def _ancestors(self, frame: str) -> list[str]:
        """From the frame itself up to the top of its tree."""
        chain = [frame.lstrip("/")]
        while (parent := self._parents.get(chain[-1])) is not None and parent not in chain:
            chain.append(parent)
        return chain

    def _along(self, chain: list[str], time: float) -> Doubles:
        """The first frame's pose in the last one's parent; NaN if a link's is unknown."""
        pose = np.eye(4)
        for frame in chain:
            step = self._static[frame] if frame in self._static else self._history(frame).at(time)
            pose = pose * np.nan if step is None else step @ pose
        return pose


def check_optical(pictures: str, frame: str, body: str, mounting: Doubles, instead: str) -> None:
    """Refuse a frame whose z is not along the lens, as pictures are often stamped with one.

    Args:
        pictures: Their name in messages.
        mounting: `frame` in `body`, whose z is up.
        instead: Another cure, to end the message.
    """
    frame, body = frame.lstrip("/"), body.lstrip("/")
    if frame == body and not re.search(r"optical|cam(era)?_?\d*$", frame):
        raise InputError(
            f"{pictures} and the odometry are both in the frame {frame!r}, which seems to be the "
            "body's and not an optical frame (x right, y down, z forward). "
            f"Stamp the pictures with one that /tf_static joins to it, {instead}."
        )
    if frame != body and "optical" not in frame and mounting[2, 2] > 0.5:
        raise InputError(
            f"The frame {frame!r} of {pictures} has its z axis upward, so it seems not to be an "
            "optical frame (x right, y down, z forward). Stamp the pictures with one that has "
            f"'optical' in its name, {instead}."
        )


def row_of(position: Message, turn: Message) -> list[float]:
    """As `rigid` takes it."""
    return [position.x, position.y, position.z, turn.x, turn.y, turn.z, turn.w]
