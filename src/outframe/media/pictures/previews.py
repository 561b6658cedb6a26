"""Recognising thumbnails and previews, which show the untouched picture."""

import re

# The attributes that are one, or can hold one.
ATTRIBUTE_PREVIEW = re.compile(
    r"thumbnail|preview|xmpGImg|GImage|GDepth|MakerNote|^Raw profile", re.I
)
XMP_PREVIEW = re.compile(rb"Thumbnail|GImage|GDepth|/9j/")  # the last begins a JPEG in base 64
POSTAGE_STAMP = 8192  # bytes of a DPX's user data that are enough for one
