"""ROS 1 and ROS 2 bags and MCAP files. They need the `bags` extra."""

from outframe.common.extras import require_extra

require_extra("bags", "Bags and the node need", "rosbags")
