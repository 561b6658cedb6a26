"""Several cameras in one process."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from numpy.typing import ArrayLike

from outframe.common.errors import InputError
from outframe.expansion import Expander
from outframe.view import View


class Rig:
    """Steps the `Expander` of each named camera, side by side. They share no state."""

    def __init__(self, expanders: Mapping[str, Expander]) -> None:
        if len(set(expanders.values())) < max(len(expanders), 1):
            raise InputError("A rig's cameras lack expanders, or share one. Give each its own.")
        self.expanders = dict(expanders)
        self._pool = ThreadPoolExecutor(len(expanders), thread_name_prefix="outframe-rig")

    def step(
        self,
        frames: Mapping[str, ArrayLike],
        timestamp: float | Mapping[str, float] | None = None,
        poses: Mapping[str, ArrayLike | None] | None = None,
    ) -> dict[str, View]:
        """A view for each camera in `frames`. The others wait, and keep what they remember.

        Args:
            timestamp: In seconds: one for all, or one for each camera.
            poses: Camera-to-world, for those cameras whose pose is known.
        """
        times = timestamp if isinstance(timestamp, Mapping) else dict.fromkeys(frames, timestamp)
        known = poses or {}
        if strangers := {*frames, *times, *known} - self.expanders.keys():
            raise InputError(
                f"The rig has no camera {min(map(repr, strangers))}. "
                f"Name one of: {', '.join(map(repr, self.expanders))}."
            )
        if untimed := frames.keys() - times.keys():
            raise InputError(f"The camera {min(untimed)!r} has no timestamp. Give one for each.")
        steps = {
            name: self._pool.submit(self.expanders[name].step, frame, times[name], known.get(name))
            for name, frame in frames.items()
        }
        for step in steps.values():
            step.exception()  # no camera is still at work when another's fault is raised
        return {name: step.result() for name, step in steps.items()}
