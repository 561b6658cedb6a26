"""The browser app. docs/app.md describes it."""

from outframe.ui.server import serving

__all__ = ["serving"]
