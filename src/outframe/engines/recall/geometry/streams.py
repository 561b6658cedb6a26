"""The steps of geometry, put together for a live camera and for looking ahead."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import takewhile

import numpy as np

from outframe.common.arrays import Floats, Image
from outframe.common.parallel import submit
from outframe.engines.base import Canvas
from outframe.engines.recall.geometry.blending import Blend, blend, seam_of
from outframe.engines.recall.geometry.confidence import rate
from outframe.engines.recall.geometry.grid import WorkingGrid, plan_grid
from outframe.engines.recall.geometry.intrusions import Intrusions
from outframe.engines.recall.geometry.keyframes import Keyframe, KeyframeStore, SlotPictures
from outframe.engines.recall.geometry.measured_depth import on_nodes
from outframe.engines.recall.geometry.neighbours import SharedKeyframes, draw_neighbours
from outframe.engines.recall.geometry.odometry import VisualOdometry
from outframe.engines.recall.geometry.parameters import PARAMETERS
from outframe.engines.recall.geometry.ranging import geometry_of
from outframe.engines.recall.geometry.rays import LensTable, Z
from outframe.engines.recall.geometry.rig_scale import scene_unit
from outframe.engines.recall.geometry.shading import Shading
from outframe.engines.recall.geometry.splatting import SplatBuffers
from outframe.engines.recall.geometry.upsampling import full_size_view
from outframe.engines.streams import Input, Result, Stream
from outframe.view import View

_P = PARAMETERS.keyframes


def geometry_stream(canvas: Canvas, lookahead: int | None) -> Stream:
    return LiveGeometry(canvas) if lookahead == 0 else LookAheadGeometry(canvas, lookahead)


class LiveGeometry:
    """Fills each frame at once, from earlier ones."""

    delay = 0

    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas
        self.grid = plan_grid(canvas.hole)
        self._odometry = VisualOdometry(self.grid, canvas)
        self._composer = _Composer(self.grid)
        self._keyframes: KeyframeStore | None = None

    @property
    def splats(self) -> SplatBuffers:
        """Those of the last frame."""
        return self._composer.splats

    def push(self, frame: Input) -> list[Result]:
        view, _ = self.fill(frame)
        return [Result.of_view(frame, view)]

    def flush(self) -> list[Result]:
        return []

    def fill(self, frame: Input) -> tuple[View, Blend]:
        """The next frame's view, and the blend that it was made from."""
        canvas, odometry, splats, image = (
            self._canvas,
            self._odometry,
            self._composer.splats,
            frame.image(),
        )
        keyframes = self._keyframes or KeyframeStore(self.grid, image.dtype, canvas)
        self._keyframes = keyframes
        sharpening = odometry.sharpened and submit(odometry.sharpened)
        clearing = submit(splats.clear)
        grid = self.grid.with_hole(frame.hole.within(frame.box)) if frame.masked else self.grid
        colour, lens = grid.shrink(image), odometry.lens
        tracked = odometry.track(colour, frame.time, frame.pose)
        if sharpening:
            keyframes.past[-1].depth = sharpening()
        keyframes.follow(tracked)
        slot = keyframes.free_slot()

        # Drawing needs only the motion; the new frame's depth is for the frames after it.
        def remember() -> Keyframe:
            measured = None if frame.depth is None else on_nodes(grid, canvas.camera, frame.depth)
            mapped = odometry.update_depth(tracked, measured)
            return keyframes.keyframe(slot, tracked, mapped, odometry.reckoning.location)

        @cache
        def admitted() -> Keyframe:
            keyframes.admit(keyframe := remembering())
            return keyframe

        clearing()
        remembering, storing = submit(remember), submit(keyframes.store, slot, grid, image, colour)
        keyframes.draw_past(grid, lens, tracked, splats)
        storing()
        pictures = [keyframes.pictures]
        if frame.exchange:  # the other cameras need this frame's depth at once
            admitted()
            own = SharedKeyframes.of(keyframes, lens)
            others = frame.exchange(own)
            pictures += draw_neighbours(grid, own, others, canvas.max_age, splats)
            if frame.pose is None and frame.depth is None and (unit := scene_unit(own, others)):
                odometry.reckoning.suggest_unit(unit)
        blended = self._composer.merge(grid, lens, colour, keyframes)
        view = self._composer.view(grid, image, blended, pictures)
        geometry = geometry_of(grid, canvas.camera, admitted(), blended, frame.depth)
        return replace(view, geometry=geometry), blended


class LookAheadGeometry:
    """Fills each frame from earlier ones, and from up to `count` later ones.

    With no limit, a shot's frames are left unfilled for as long as the camera is not moving
    along its axis. Propagation does better on those, and geometry on the rest.
    """

    def __init__(self, canvas: Canvas, count: int | None) -> None:
        self._canvas, self._count = canvas, count
        self.delay = _P.max_ahead if count is None else count
        self._grid = plan_grid(canvas.hole)
        self._odometry = VisualOdometry(self._grid, canvas)
        self._composer = _Composer(self._grid)
        self._keyframes: KeyframeStore | None = None
        self._waiting: deque[tuple[Input, Floats, LensTable]] = deque()
        self._axial = False

    def push(self, frame: Input) -> Iterator[Result]:
        grid, odometry, image = self._grid, self._odometry, frame.image()
        keyframes = self._keyframes or KeyframeStore(grid, image.dtype, self._canvas, self._count)
        self._keyframes = keyframes
        colour, lens = grid.shrink(image), odometry.lens
        tracked = odometry.track(colour, frame.time, frame.pose)
        mapped, slot = odometry.update_depth(tracked), keyframes.free_slot()
        if odometry.sharpened:
            mapped = replace(mapped, depth=odometry.sharpened())
        keyframes.store(slot, grid, image, colour)
        keyframes.upcoming.append(
            keyframes.keyframe(slot, tracked, mapped, odometry.reckoning.location)
        )
        self._waiting.append((frame, colour, lens))
        if len(self._waiting) > keyframes.max_upcoming:
            yield self._draw_next(keyframes)

    def flush(self) -> Iterator[Result]:
        while self._keyframes and self._waiting:
            yield self._draw_next(self._keyframes)

    def _draw_next(self, keyframes: KeyframeStore) -> Result:
        (frame, colour, lens), keyframe = self._waiting.popleft(), keyframes.upcoming.popleft()
        grid, splats, tracked, result = (
            self._grid,
            self._composer.splats,
            keyframe.frame,
            Result(frame, []),
        )
        keyframes.follow(tracked)
        same_shot = tracked.relative is not None
        self._axial = (self._axial and same_shot) or _moves_along_axis(keyframes)
        if self._axial or self._count is not None:
            splats.clear()
            keyframes.draw_past(grid, lens, tracked, splats)
            keyframes.draw_upcoming(lens, keyframe, splats)
            blended = self._composer.merge(grid, lens, colour, keyframes)
            view = self._composer.view(grid, frame.image(), blended, [keyframes.pictures])
            geometry = geometry_of(grid, self._canvas.camera, keyframe, blended)
            result = Result.of_view(frame, replace(view, geometry=geometry))
        keyframes.admit(keyframe)
        return result


class _Composer:
    """Splat buffers, and what makes a view of them."""

    def __init__(self, grid: WorkingGrid) -> None:
        self.splats = SplatBuffers.empty(grid)
        self._shading, self._intrusions = Shading(grid), Intrusions(grid)

    def merge(
        self, grid: WorkingGrid, lens: LensTable, colour: Floats, store: KeyframeStore
    ) -> Blend:
        splats, latest = self.splats, store.past[-1] if store.past else None
        gains = submit(self._shading.gains, colour, splats, len(store.pictures.ages))
        signs = submit(self._intrusions.signs, grid, lens, latest, colour, splats)
        return blend(grid, colour, splats, seam_of(grid, colour, splats), gains(), signs())

    def view(
        self, grid: WorkingGrid, image: Image, blended: Blend, pictures: list[SlotPictures]
    ) -> View:
        rated = rate(grid, blended, self.splats)
        return full_size_view(grid, image, rated, blended.sharpness, self.splats, pictures)


def _moves_along_axis(keyframes: KeyframeStore) -> bool:
    """Whether the upcoming frames of this shot keep going one way. A swing does not."""
    shot = takewhile(bool, (key.frame.relative for key in keyframes.upcoming))
    steps = np.array([relative.motion[:3, 3] for relative in shot if relative])
    if len(steps) < min(_P.axial_frames, keyframes.max_upcoming):
        return False
    onward, path = steps[:, Z] * np.sign(steps[:, Z].sum()), np.linalg.norm(steps, axis=1).sum()
    lasts = np.mean(onward > _P.axial_translation) > _P.axial_share
    return bool(lasts and onward.sum() > _P.axial_share * path)
