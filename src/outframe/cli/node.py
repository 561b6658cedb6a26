"""`outframe node`."""

from typing import Any

import typer

from outframe.cli.arguments import Command
from outframe.cli.options import Quiet, keywords_in, with_options
from outframe.options.records import NodeOptions

_FOR_ROS = "ros_arguments"


class NodeCommand(Command):
    """Sets aside what ROS's launchers add: all from --ros-args on, and remappings."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        end = args.index("--ros-args") if "--ros-args" in args else len(args)
        ctx.meta[_FOR_ROS] = [word for word in args[:end] if ":=" in word] + args[end:]
        return super().parse_args(ctx, [word for word in args[:end] if ":=" not in word])


@with_options(NodeOptions)
def node(context: typer.Context, *, quiet: Quiet = False, **given: Any) -> None:
    """Widen a camera's topic, as a ROS 1 or ROS 2 node.

    Remappings, and all from --ros-args on, are passed to ROS.
    """
    from outframe.cli.progress import showing_progress
    from outframe.cli.running import ending_on_signals
    from outframe.node import run_node

    keywords = keywords_in(NodeOptions, given)
    with ending_on_signals() as stop, showing_progress(quiet=quiet) as progress:
        run_node(context.meta[_FOR_ROS], stop=stop, progress=progress, **keywords)
