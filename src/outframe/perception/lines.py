"""A percept as a line of JSON. docs/perception.md describes the format."""

import json
from dataclasses import asdict

from outframe.cameras import Margins
from outframe.perception.percepts import Percept

FORMAT_VERSION = 2


def line_of(percept: Percept, number: int, seconds: float, margins: Margins) -> str:
    record = {
        "format_version": FORMAT_VERSION,
        "frame": number,
        "time": seconds,
        "size": percept.view.origin.shape[::-1],
        "margins": margins,
        "detections": [asdict(each) for each in percept.detections],
    }
    return json.dumps(record)
