"""Selecting objects by click and following them through a shot. See docs/selection.md.

PyTorch is imported only when a `Selector` is made.
"""

from outframe.selection.masks import follow
from outframe.selection.prompts import Click, Prompt, TrackedBox, check_prompts
from outframe.selection.selector import DEFAULT_MODEL, Selector

__all__ = ["DEFAULT_MODEL", "Click", "Prompt", "Selector", "TrackedBox", "check_prompts", "follow"]
