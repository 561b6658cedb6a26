"""The commands' options, each declared once. Importing this loads nothing heavy."""

from outframe.options.base import Name, Options, keywords_of
from outframe.options.records import AnyWidening, Framing, LiveWidening, Removal, Widening

__all__ = [
    "AnyWidening",
    "Framing",
    "LiveWidening",
    "Name",
    "Options",
    "Removal",
    "Widening",
    "keywords_of",
]
