"""Putting faults into words that someone can follow who has only the app."""

import os
import re
import traceback
from pathlib import Path

from outframe.common.errors import OutframeError

# The library's advice is for the command line. These say the same in the app's terms.
_REWORDINGS = [
    (r"Give a video file or a folder of frames", "Open a video file"),
    (r"Give the path of a calibration file", "Choose a calibration file"),
    (r"Use --fov (\S+) instead", r"Type \1 as the field of view instead"),
    (r"Write an \.mkv file with --lossless, or a folder", "Choose .mkv and Lossless"),
    (r"Write a folder instead", "Only the outframe command can write such frames"),
    (r"(?<=Write )a folder, | or a folder(?= instead)| or \.(m4v|ts)\b| \(--codec \w+\)", ""),
    (r"--quality is a CRF, which (\w+) does not have\..*", r"\1 has no quality. Leave it empty."),
    (r"--lossless leaves no quality to choose\..*", "Untick Lossless, or leave Quality empty."),
    (r"Leave out --lossless, or write ffv1 to an \.mkv file", "Untick Lossless, or choose ffv1"),
    (r"Add --lookahead all, or leave out --painter", "Look ahead to all frames, or go without it"),
    (r"The click (?:not:)?\d+,\d+@(\d+)#\d+", r"The click in frame \1"),
    (r"The click (?:not:)?\d+,\d+#\d+", "The click in frame 0"),
    (r"Point nearer(.*), and keep any not: click off it", r"Undo it, and click nearer\1"),
    (r"Add a click without not: on the object to remove", "Undo it"),
    (r" Is it inverted\? White, or opaque, marks what to fill\.", " Mark less."),
    (r"^Nothing is masked: .*", "Nothing is marked in these frames."),
    (r"^Nothing is kept: .*", ""),  # which is no fault in the few frames of a preview
    (r"^The mask .* drops out", "The selection drops out"),
    (r"^The painter \S+ is not a file, and (cannot be downloaded) .*?\)", r"LaMa \1"),
    (r"Check the name and your connection, or give", "Check your connection, or choose"),
    (r"^'' is not (an? [\w-]+)\.", r"This needs \1."),
    (r"Or pass size=\(width, height\)\.", ""),
    (r"(?<=\. )[^.]*(?<![\w-])--[a-z].*", ""),  # any other advice on options
]


def sentence(fault: BaseException | str, root: Path) -> str:
    """What to tell the user, who knows the files under `root` by their names alone."""
    if isinstance(fault, MemoryError):
        return "Out of memory. Close other programs, or use smaller frames."
    if not isinstance(fault, str | OutframeError):
        traceback.print_exception(fault)
        return "Something went wrong inside outframe. The terminal that runs it has the details."
    separator = re.escape(os.sep)
    text = re.sub(rf"{re.escape(str(root))}{separator}(\w+{separator})*", "", str(fault))
    for pattern, replacement in _REWORDINGS:
        text = re.sub(pattern, replacement, text)
    return text.strip()
