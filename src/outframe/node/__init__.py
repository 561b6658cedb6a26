"""A ROS 1 or ROS 2 node that widens a camera. docs/node.md describes it."""

from outframe.node.running import run_node

__all__ = ["run_node"]
