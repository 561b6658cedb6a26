"""The calls of rclpy that the node makes, with their signatures, and DDS's rules of matching."""

import time
from dataclasses import dataclass
from enum import Enum
from types import SimpleNamespace

ReliabilityPolicy = Enum("ReliabilityPolicy", "RELIABLE BEST_EFFORT")
DurabilityPolicy = Enum("DurabilityPolicy", "VOLATILE TRANSIENT_LOCAL")
SignalHandlerOptions = Enum("SignalHandlerOptions", "NO ALL")


@dataclass(kw_only=True)
class QoSProfile:
    depth: int
    reliability: ReliabilityPolicy = ReliabilityPolicy.RELIABLE
    durability: DurabilityPolicy = DurabilityPolicy.VOLATILE


class Messages:
    """A package of messages, whose classes are their names."""

    def __init__(self, package):
        self.package = package

    def __getattr__(self, name):
        return f"{self.package}/msg/{name}"


class Rclpy:
    """The module, its executor and its one node."""

    __spec__ = "found"

    def __init__(self):
        self.subscriptions, self.published, self.remaps, self.running = {}, {}, {}, False

    def modules(self):
        packages = "sensor_msgs", "nav_msgs", "tf2_msgs", "diagnostic_msgs", "std_msgs"
        return {f"{name}.msg": Messages(name) for name in (*packages, "vision_msgs")} | {
            "rclpy": self,
            "rclpy.executors": SimpleNamespace(SingleThreadedExecutor=lambda: self),
            "rclpy.qos": SimpleNamespace(**globals()),
            "rclpy.signals": SimpleNamespace(**globals()),
        }

    def send(self, topic, kind, data):
        """As a sensor publishes, or the static transforms' broadcaster did before the node came."""
        wanted, callback, quality = self.subscriptions.get(topic, (None,) * 3)
        if wanted == kind and (
            quality.durability is DurabilityPolicy.TRANSIENT_LOCAL
            if topic == "/tf_static"
            else quality == QoSProfile(depth=quality.depth, reliability=ReliabilityPolicy(2))
        ):
            callback(bytes(data))

    def init(self, *, args, signal_handler_options):
        assert signal_handler_options is SignalHandlerOptions.NO
        self.remaps = dict(word.split(":=") for word in args if ":=" in word)
        self.running = True

    def ok(self):
        return self.running

    def try_shutdown(self):
        self.running = False

    def create_node(self, node_name):
        return self

    def resolve_topic_name(self, topic):
        return "/" + self.remaps.get(topic, topic).lstrip("/")

    def create_subscription(self, msg_type, topic, callback, qos_profile, *, raw=False):
        assert raw
        self.subscriptions[self.resolve_topic_name(topic)] = msg_type, callback, qos_profile

    def create_publisher(self, msg_type, topic, qos_profile):
        sent = self.published[topic] = []

        def publish(msg):
            assert isinstance(msg, bytes)
            sent.append((msg_type, msg))

        return SimpleNamespace(publish=publish)

    def get_clock(self):
        return SimpleNamespace(now=lambda: SimpleNamespace(nanoseconds=time.time_ns()))

    def spin_once(self, timeout_sec=None):
        time.sleep(timeout_sec)

    def add_node(self, node): ...

    def shutdown(self): ...

    def destroy_node(self): ...
