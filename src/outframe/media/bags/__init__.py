"""ROS 1 and ROS 2 bags and MCAP files. They need the `bags` extra."""

from importlib.util import find_spec

from outframe.errors import InputError

if find_spec("rosbags") is None:
    raise InputError("Bags need the rosbags library. Install it: pip install 'outframe[bags]'")
