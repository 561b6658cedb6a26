"""Refusing work whose optional libraries are not installed."""

import shlex
import sys
from importlib.util import find_spec

from outframe.common.errors import OutframeError


def lacking(*modules: str) -> list[str]:
    return [name for name in modules if not find_spec(name)]


def require_extra(extra: str, subject: str, *modules: str) -> None:
    """`subject` opens the message, as in "Training needs"."""
    if missing := lacking(*modules):
        raise OutframeError(
            f"{subject} {', '.join(missing)}, which this Python lacks. "
            "In the outframe folder, run: "
            f'{shlex.quote(sys.executable)} -m pip install ".[{extra}]"'
        )
