"""The `outframe` command. Heavy imports stay inside the commands, so that it starts at once."""

from outframe.cli.app import main

__all__ = ["main"]
