"""What the node subscribes to: the newest picture, and what goes with it."""

import threading
from collections import deque
from collections.abc import Callable
from functools import partial

from outframe.common.arrays import Doubles, Floats
from outframe.common.errors import InputError
from outframe.media.bags.bag import CAMERA_INFO, COMPRESSED, IMAGE, NANOSECONDS, Message, stamp_of
from outframe.media.bags.calibration import info_topics_beside
from outframe.media.bags.images import metres_of
from outframe.media.bags.messages import Record
from outframe.media.bags.transforms import ODOMETRY, TRANSFORMS, FrameTree, check_optical
from outframe.node.ends import End
from outframe.options.records import Subscribing

_QUEUE = 100  # of small messages, of which each counts
_DEPTHS = 8  # kept, as they may run ahead of the pictures
_SAME_MOMENT = 20_000_000  # nanoseconds between a picture and its depth
_DEPTH_PATIENCE = 0.05  # seconds that a picture waits for it


class Inbox:
    """Subscribes at once. ROS's threads fill it, and the node's own takes from it.

    Attributes:
        topic: The pictures' full name.
        dropped: How many pictures were replaced by a newer one before they were taken.
    """

    def __init__(self, end: End, options: Subscribing) -> None:
        self.topic, self.dropped = end.resolve(options.topic), 0
        self._infos: dict[str, Message | None] = {}
        self._end, self._options = end, options
        self._changed = threading.Condition()
        self._newest: Message | None = None
        self._depths: deque[Message] = deque(maxlen=_DEPTHS)
        self._fault: InputError | None = None
        self._tree, self._world, self._body = FrameTree(), options.fixed_frame, options.fixed_frame
        self._is_optical = False
        end.dialect.define({TRANSFORMS: "geometry_msgs/TransformStamped[] transforms"})
        if options.odometry or options.fixed_frame:
            self._listen("/tf_static", TRANSFORMS, self._tree.add_static, latched=True)
        if options.odometry:
            self._listen(options.odometry, ODOMETRY, self._add_odometry)
        if options.fixed_frame:
            self._listen("/tf", TRANSFORMS, self._tree.add_moving)
        if options.depth:
            self._listen(options.depth, IMAGE, self._add_depth, queue=1)
        if options.calibration is None and options.fov is None:
            self._infos = dict.fromkeys(info_topics_beside(self.topic.removesuffix("/compressed")))
            for name in self._infos:
                self._listen(name, CAMERA_INFO, partial(self._infos.__setitem__, name), queue=1)
        kind = COMPRESSED if self.topic.endswith("compressed") else IMAGE
        self._listen(options.topic, kind, self._offer, queue=1)

    @property
    def info(self) -> Message | None:
        """The latest CameraInfo, of the nearest topic that has sent one."""
        return next(filter(None, self._infos.values()), None)

    def take(self, seconds: float) -> Message | None:
        """The newest picture, if one comes within this time."""
        with self._changed:
            self._changed.wait_for(lambda: self._newest, seconds)
            newest, self._newest = self._newest, None
        if self._fault:
            raise self._fault
        return newest

    def pose_of(self, picture: Message) -> Doubles | None:
        """The camera's, when it took the picture."""
        if not (self._world and self._body):
            return None
        frame, time = picture.header.frame_id, stamp_of(picture) / NANOSECONDS
        pose = self._tree.pose(frame, self._world, time)
        if pose is not None and not self._is_optical:
            mounting = self._tree.pose(frame, self._body, time)
            if mounting is None:
                return None
            check_optical(self.topic, frame, self._body, mounting, "or run without poses")
            self._is_optical = True
        return pose

    def depth_of(self, picture: Message) -> Floats | None:
        """In metres."""
        if not self._options.depth:
            return None

        def lag(depth: Message) -> int:
            return stamp_of(picture) - stamp_of(depth)

        def is_settled() -> bool:
            return not (self._depths and _SAME_MOMENT < lag(self._depths[-1]) < NANOSECONDS)

        with self._changed:
            self._changed.wait_for(is_settled, _DEPTH_PATIENCE)
            nearest = min(self._depths, key=lambda depth: abs(lag(depth)), default=None)
        if nearest is None or abs(lag(nearest)) > _SAME_MOMENT:
            return None
        if nearest.header.frame_id.lstrip("/") != picture.header.frame_id.lstrip("/"):
            raise InputError(
                f"{self._options.depth} is in the frame {nearest.header.frame_id!r}, but "
                f"{self.topic} in {picture.header.frame_id!r}. Give depth that is registered to "
                "the pictures."
            )
        return metres_of(nearest, self._options.depth)

    def _listen(
        self,
        topic: str,
        kind: str,
        handle: Callable[[Message], None],
        *,
        queue: int = _QUEUE,
        latched: bool = False,
    ) -> None:
        def receive(data: bytes) -> None:
            try:
                handle(self._end.dialect.read(Record(topic, kind, data)))
            except InputError as error:  # raised again where the pictures are taken
                self._fault = error

        self._end.subscribe(topic, kind, receive, queue=queue, latched=latched)

    def _offer(self, picture: Message) -> None:
        with self._changed:
            self.dropped += self._newest is not None
            self._newest = picture
            self._changed.notify_all()

    def _add_depth(self, depth: Message) -> None:
        with self._changed:
            self._depths.append(depth)
            self._changed.notify_all()

    def _add_odometry(self, odometry: Message) -> None:
        self._tree.add_odometry(odometry)
        self._world, self._body = odometry.header.frame_id, odometry.child_frame_id
