"""An evaluation's settings as sentences."""

from collections.abc import Iterator, Sequence
from typing import Any

_PROTOCOLS = {
    "live": "Each frame was filled from earlier frames alone, as on a live camera.",
    "online": "Frames were filled in clips of {clip_length}, from that clip and earlier frames.",
    "offline": "Each frame was filled from the whole video.",
}
_SIDES = {"outer": "border", "inner": "centre"}


def settings_in_words(settings: dict[str, Any]) -> list[str]:
    return list(_of_results(settings) if "result" in settings else _of_trial(settings))


def _of_results(settings: dict[str, Any]) -> Iterator[str]:
    yield "The finished frames of {result} were compared with those of {truth}.".format(**settings)
    if settings["mask"]:
        yield f"The hole is what {settings['mask']} marks."
    if settings["size"]:
        yield "Both were first stretched to {}x{} pixels.".format(*settings["size"])


def _of_trial(settings: dict[str, Any]) -> Iterator[str]:
    data, size, frames = settings["data"], settings["size"], settings["frames"]
    part = f"the first {frames} frames of each video in" if frames else "from"
    sources = _listed([data] if isinstance(data, str) else data)
    scale = "at their own size" if size == "native" else "stretched to {}x{} pixels".format(*size)
    yield f"The clips are {part} {sources}, {scale}."
    hidden = f"What {settings['mask']} marks"
    if not settings["mask"]:
        rates = _listed([f"{100 * rate:g}%" for rate in settings["rates"]])
        hidden = f"At its {_SIDES[settings['side']]}, {rates} of the field of view"
    grown = f", and the hole was grown by {settings['grow']} pixels" if settings["grow"] else ""
    yield f"{hidden} was hidden{grown}."
    yield _PROTOCOLS[settings["protocol"]].format(**settings)
    if settings["calibration"]:
        yield f"The lens is that of {settings['calibration']}."
    if settings["weights"]:
        yield f"The networks' weights are {settings['weights']}."


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
