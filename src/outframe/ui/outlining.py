"""The selection as outlines for the stage, made ahead so that scrubbing need not wait for them."""

import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

import cv2
import numpy as np

from outframe.common.errors import OutframeError
from outframe.engines.mattes import BoxedMatte
from outframe.media import Frame
from outframe.ui.selection import Selection
from outframe.ui.tasks import Cancelled

Outlines = dict[str, str]  # SVG paths in the video's samples, to be filled by the even-odd rule

_MOST_FRAMES = 3000  # that are kept, at some 10 kB each
_PAUSE_SECONDS = 0.2


def outline_of(matte: BoxedMatte) -> str:
    """Along the edges of the pixels, so that it is exact at any zoom."""
    if not matte.values.size:
        return ""
    # Contours run through the centres of pixels. At twice the size, those round to corners.
    values = matte.values.view(np.uint8)
    doubled = cv2.resize(values, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    words = []
    for contour in cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        corners = (contour[:, 0] + 1) // 2 + matte.box[:2]
        steps = np.diff(corners, axis=0).tolist()
        words += ["M{} {}".format(*corners[0])]
        words += [f"h{x}" if x else f"v{y}" for x, y in steps if x or y]
        words += ["z"]
    return "".join(words)


class Outliner:
    """For one selection. It works through the tracked frames whenever `is_idle()`."""

    def __init__(self, selection: Selection, is_idle: Callable[[], bool]) -> None:
        self.selection, self._is_idle = selection, is_idle
        self._made: dict[int, Outlines] = {}
        self._stopped = threading.Event()
        self._thread = threading.Thread(
            target=self._work_ahead, name="outframe-outline", daemon=True
        )
        self._thread.start()

    def outlines(self, number: int, frame: Frame, chosen: int | None) -> Outlines:
        """What a run replaces in a frame, in part and wholly; what it protects; and one item."""
        selection = self.selection
        item = next((it for it in selection.items if it.id == chosen and it.covers(number)), None)
        part = selection.part(item, number) if item and len(selection.items) > 1 else None
        extra = {"chosen": outline_of(BoxedMatte(part.box, part.values()))} if part else {}
        return self._of_frame(number, frame) | extra

    def stop(self, *, wait: bool = False) -> None:
        self._stopped.set()
        if wait:
            self._thread.join()

    def _of_frame(self, number: int, frame: Frame) -> Outlines:
        if made := self._made.get(number):
            return made
        selection = self.selection
        is_final, (box, share) = selection.is_finished, selection.share(number, frame)
        mattes = {
            "removed": BoxedMatte(box, share > 0),
            "protected": BoxedMatte.of(selection.protected(number)),
        }
        if selection.feather:
            mattes["solid"] = BoxedMatte(box, share >= 1)
        made = {name: outline_of(matte) for name, matte in mattes.items()}
        if is_final and len(self._made) < _MOST_FRAMES:
            self._made[number] = made
        return made

    def _work_ahead(self) -> None:
        selection = self.selection
        # A frame that cannot be read is reported when the user comes to it.
        with suppress(Cancelled, OutframeError):
            while not selection.is_finished:
                self._pause()
            shown = [number for it in selection.tracks.values() for number in it.frames_shown()]
            if not shown:
                return
            first, count = min(shown), min(max(shown) + 1 - min(shown), _MOST_FRAMES)
            for number, frame in enumerate(
                islice(selection.video.frames_from(first), count), first
            ):
                while self._stopped.is_set() or not self._is_idle():
                    self._pause()
                self._of_frame(number, frame)

    def _pause(self) -> None:
        if self._stopped.wait(_PAUSE_SECONDS):
            raise Cancelled
