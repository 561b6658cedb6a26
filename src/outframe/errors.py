"""Faults that a user can mend. Each message names the input, the cause and the cure."""


class OutframeError(Exception):
    """The base of every fault that a user can mend."""


class InputError(OutframeError):
    """A frame, mask, file or option cannot be used as given."""


class CalibrationError(InputError):
    """A camera or its calibration file cannot be used as given."""


class OutputError(OutframeError):
    """The result cannot be written where, or as, it was asked for."""
