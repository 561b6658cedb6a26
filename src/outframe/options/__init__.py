"""The commands' options, each declared once. Importing this loads nothing heavy."""

from outframe.options.base import Name, Option, Options, Role, keywords_of
from outframe.options.records import (
    AnyWidening,
    FileWriting,
    Framing,
    LiveWidening,
    Models,
    Perception,
    Removal,
    Widening,
)

__all__ = [
    "AnyWidening",
    "FileWriting",
    "Framing",
    "LiveWidening",
    "Models",
    "Name",
    "Option",
    "Options",
    "Perception",
    "Removal",
    "Role",
    "Widening",
    "keywords_of",
]
