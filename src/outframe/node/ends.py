"""All that the node asks of ROS: to carry serialised messages.

Neither end makes a message object, so the node needs no cv_bridge, and in ROS 1 no package of
messages either.
"""

import os
import threading
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Protocol

from outframe.common.errors import OutframeError
from outframe.media.bags.messages import Dialect

Carry = Callable[[bytes], None]

_NAME = "outframe"
_POLL_SECONDS = 0.1
_SOCKET_BYTES = 2**24  # rospy reads this much at once; with less than a frame, frames queue up


class End(Protocol):
    dialect: Dialect

    def resolve(self, topic: str) -> str:
        """Its full name, after remapping."""

    def subscribe(
        self, topic: str, kind: str, receive: Carry, *, queue: int, latched: bool = False
    ) -> None:
        """`receive` is called on another thread."""

    def advertise(self, topic: str, kind: str) -> Carry: ...

    def now(self) -> int:
        """In nanoseconds, by the simulated clock if that is in use."""

    def is_running(self) -> bool: ...

    def close(self) -> None: ...


def open_end(arguments: Sequence[str]) -> End:
    """Join the ROS that is set up in this shell. `arguments` are its own, such as remappings."""
    if os.environ.get("ROS_VERSION") != "1" and find_spec("rclpy"):
        return Ros2(arguments)
    if os.environ.get("ROS_VERSION") != "2" and find_spec("rospy"):
        return Ros1(arguments)
    raise OutframeError(
        "The node needs rclpy or rospy, which this Python lacks. Source ROS's setup.bash, and "
        "install outframe with ROS's own Python: python3 -m venv --system-site-packages .venv"
    )


class Ros1:
    def __init__(self, arguments: Sequence[str]) -> None:
        import rosgraph
        import rospy

        self.dialect, self._rospy = Dialect(is_ros1=True), rospy
        master = rosgraph.get_master_uri(argv=list(arguments))
        if not rosgraph.is_master_online(master):  # or rospy would wait for ever
            raise OutframeError(
                f"No ROS master answers at {master}. Start roscore, or set ROS_MASTER_URI."
            )
        # Anonymous, or a second camera's node would shut down the first's.
        rospy.init_node(_NAME, [_NAME, *arguments], anonymous=True, disable_signals=True)

    def resolve(self, topic: str) -> str:
        return str(self._rospy.remap_name(self._rospy.resolve_name(topic)))

    def subscribe(
        self, topic: str, kind: str, receive: Carry, *, queue: int, latched: bool = False
    ) -> None:
        # Without a queue, rospy discards nothing unseen, so that dropped frames can be counted.
        self._rospy.Subscriber(
            topic,
            self._rospy.AnyMsg,
            lambda message: receive(message._buff),
            buff_size=_SOCKET_BYTES,
            tcp_nodelay=True,
        )

    def advertise(self, topic: str, kind: str) -> Carry:
        text, checksum = self.dialect.store.generate_msgdef(kind)
        identity = {"_type": kind.replace("/msg/", "/"), "_md5sum": checksum, "_full_text": text}
        serialised = type("Serialised", (self._rospy.AnyMsg,), identity)
        publisher = self._rospy.Publisher(topic, serialised, queue_size=1, tcp_nodelay=True)
        return lambda data: publisher.publish(serialised().deserialize(data))

    def now(self) -> int:
        return int(self._rospy.Time.now().to_nsec())

    def is_running(self) -> bool:
        return not self._rospy.is_shutdown()

    def close(self) -> None:
        self._rospy.signal_shutdown("The run has ended.")


class Ros2:
    def __init__(self, arguments: Sequence[str]) -> None:
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.signals import SignalHandlerOptions

        self.dialect, self._rclpy = Dialect(is_ros1=False), rclpy
        rclpy.init(args=[_NAME, *arguments], signal_handler_options=SignalHandlerOptions.NO)
        self._node, self._executor = rclpy.create_node(_NAME), SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._spin, name="outframe-ros", daemon=True)
        self._thread.start()

    def resolve(self, topic: str) -> str:
        return str(self._node.resolve_topic_name(topic))

    def subscribe(
        self, topic: str, kind: str, receive: Carry, *, queue: int, latched: bool = False
    ) -> None:
        from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

        if latched:
            quality = QoSProfile(depth=queue, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        else:  # which hears reliable publishers too
            quality = QoSProfile(depth=queue, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._node.create_subscription(_class_of(kind), topic, receive, quality, raw=True)

    def advertise(self, topic: str, kind: str) -> Carry:
        publish: Carry = self._node.create_publisher(_class_of(kind), topic, 1).publish
        return publish

    def now(self) -> int:
        return int(self._node.get_clock().now().nanoseconds)

    def is_running(self) -> bool:
        return bool(self._rclpy.ok())

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._executor.shutdown()
        self._node.destroy_node()
        self._rclpy.try_shutdown()

    def _spin(self) -> None:
        while self._rclpy.ok() and not self._closing.is_set():
            self._executor.spin_once(timeout_sec=_POLL_SECONDS)


def _class_of(kind: str) -> Any:
    package, _, name = kind.split("/")
    try:
        return getattr(import_module(f"{package}.msg"), name)
    except ModuleNotFoundError as error:
        raise OutframeError(
            f"The node needs the messages of {package}. Install them: "
            f"apt install ros-$ROS_DISTRO-{package.replace('_', '-')}"
        ) from error
