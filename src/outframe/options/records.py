"""One record for each command, with the parts that they share as bases.

docs/command.md describes the options. `--help` imports this, so the checks import what they need.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from operator import not_
from threading import Event
from typing import TYPE_CHECKING, Literal

from outframe.common.errors import InputError
from outframe.common.progress import Progress
from outframe.options.base import Name, Options, Role, option, repeatable, switch
from outframe.options.values import (
    parse_aspect,
    parse_lookahead,
    parse_number,
    parse_references,
    parse_share,
    parse_size,
    parse_span,
    parse_whole,
)

if TYPE_CHECKING:
    from fractions import Fraction

    from outframe.engines import PainterSource
    from outframe.expansion import Expander
    from outframe.media import Frame, TimedBox
    from outframe.overlays import Finding
    from outframe.selection import Click, Prompt, Selector, TrackedBox
    from outframe.view import View

Annotate = Callable[["Frame", "View"], "View"]  # may draw anywhere on the view


class Filling(Options):
    """What is filled, and by which engine. Each command says what it takes as a `mask`."""

    mask: Name | None = None
    invert: bool | None = option(
        "--invert/--no-invert",
        "",
        "Fill what is black in --mask; or what is white, even if it looks inverted.",
    )
    engine: str = option("--engine", "NAME", "What does the filling.", default="recall")
    weights: Name | None = option(
        "--weights", "PATH", "The engine's checkpoint, if it takes one.", role=Role.INPUT
    )
    device: str | None = option("--device", "NAME", "Where the engine runs, if it has a choice.")
    painter: PainterSource | None = option(
        "--painter",
        "FILE|HUB-NAME",
        "An image inpainter, such as LaMa's ONNX file, for what no frame shows.",
        role=Role.INPUT_OR_NAME,
    )

    def __post_init__(self) -> None:
        from outframe.media.masks import check_invert

        super().__post_init__()
        check_invert(self.mask, self.invert)

    def fingerprint(self) -> dict[str, object]:
        # There is no telling what a function will paint, so a run with one starts afresh.
        unique = {"painter": os.urandom(16)} if callable(self.painter) else {}
        return super().fingerprint() | unique


class Writing(Options):
    codec: str | None = option(
        "--codec",
        "NAME",
        "The video codec: h264, hevc, av1, vp9, prores, dnxhr, ffv1 and others.  "
        "[default: an editing codec is kept; else by suffix]",
    )
    quality: int | None = option(
        "--quality",
        "N",
        "The CRF of h264, hevc, av1 or vp9. Lower is better and larger.",
        parse_whole,
    )
    maps: Name | None = option(
        "--maps", "DIR", "Also save each pixel's origin, age and confidence here.", role=Role.OUTPUT
    )
    overwrite: bool = switch("--overwrite", "Replace an earlier output.", keyed=False)
    progress: Progress | None = None

    def __post_init__(self) -> None:
        from outframe.media.encoders import parse_codec

        super().__post_init__()
        if self.codec:
            parse_codec(self.codec)


class FileWriting(Writing):
    # Keyed as the clip's rate, however it is written.
    rate: float | Fraction | str | None = option(
        "--fps", "RATE", "Frames a second of a folder.  [default: 25]", keyed=False
    )
    lossless: bool = switch("--lossless", "Keep every pixel that is not filled bit for bit.")


class Removal(Filling, FileWriting):
    """The options of `outframe inpaint`.

    A box or click may be given as its text, such as "40,20,200,60@0-99". `references` are
    pictures by frame number, from 0. What selects is not keyed, as the masks that it makes are.
    """

    mask: Name | None = option(
        "--mask",
        "PATH",
        "Remove what is white, or opaque, in this picture, folder or video.",
        role=Role.INPUT,
    )
    boxes: Iterable[TimedBox | str] = repeatable(
        "--box",
        "X,Y,W,H[@A-B]",
        "Remove this rectangle, in all frames or from A to B, counted from 0. Repeatable.",
    )
    clicks: Iterable[Click | str] = repeatable(
        "--click",
        "[not:]X,Y[@FRAME]",
        "Remove the object at this point, through its whole shot; with not: in front, "
        "leave out what is there. Repeatable.",
        keyed=False,
    )
    tracks: Iterable[TrackedBox | str] = repeatable(
        "--track",
        "X,Y,W,H[@FRAME]",
        "Remove the object in this rectangle, through its whole shot. Repeatable.",
        keyed=False,
    )
    shadow: bool = switch(
        "--shadow", "Also remove the shadow that it casts on the ground.", keyed=False
    )
    borders: bool = switch("--borders", "Fill the moving black borders of a stabilised video.")
    subtitles: bool = switch("--subtitles", "Find and remove subtitles and captions.")
    logos: bool = switch("--logos", "Find and remove logos, watermarks, clocks and date stamps.")
    within: TimedBox | str | None = option(
        "--within", "X,Y,W,H[@A-B]", "Look for those only here, and take less proof."
    )
    leave: Iterable[str] = repeatable(
        "--leave", "NAME", "Leave one of those that are found, such as L2. Repeatable."
    )
    find_only: bool = switch("--find-only", "Tint what would be removed, and fill nothing.")
    findings: Sequence[Finding] | None = None  # all that `find_overlays` gave, to spare the search
    keep: Name | None = option(
        "--keep",
        "MATTE",
        "Protect what is white, or opaque, in this picture, folder or video.",
        role=Role.INPUT,
    )
    keep_clicks: Iterable[Click | str] = repeatable(
        "--keep-click",
        "[not:]X,Y[@FRAME]",
        "Protect the subject at this point, through its whole shot. Repeatable.",
        keyed=False,
    )
    frames: range | str | None = option(
        "--frames", "A-B", "Fill only these frames, counted from 0.", parse_span
    )
    save_masks: Name | None = option(
        "--save-masks",
        "DIR",
        "Keep the masks here, for --mask to read.",
        role=Role.OUTPUT,
        keyed=False,
    )
    selector: Selector | Name | None = option(
        "--selector",
        "MODEL",
        "The SAM 2.1 model for --click and --track, by name or folder.  "
        "[default: facebook/sam2.1-hiera-tiny]",
        role=Role.INPUT_OR_NAME,
        keyed=False,
    )
    grow: int | None = option(
        "--grow",
        "PX",
        "Enlarge the masks; 0 is exact.  [default: a few pixels, by frame size]",
        parse_whole,
    )
    feather: int = option(
        "--feather", "PX", "Fade the fill out over this much more.", parse_whole, default=0
    )
    references: Mapping[int, Name] | None = option(
        "--reference",
        "FRAME=IMAGE",
        "A clean picture of one frame, counted from 0, to fill from. Repeatable.",
        parse_references,
        role=Role.INPUT,
        repeatable=True,
    )
    layer: bool = switch("--layer", "Write only the fill, with its matte as alpha.")

    def __post_init__(self) -> None:
        timed, prompts = self.timed, self.prompts
        # Keyed alike as text and as values.
        vars(self).update(boxes=timed, frames=self.span, keep_clicks=self.keep_prompts)
        names = [self.leave] if isinstance(self.leave, str) else self.leave
        leave = sorted({it for name in names for it in name.upper().replace(",", " ").split()})
        vars(self).update(within=self.place, leave=leave)
        if not self.finds and (self.within or self.leave or self.find_only):
            raise InputError(
                "--within, --leave and --find-only are for a search. Add --subtitles or --logos."
            )
        if self.find_only and (self.layer or self.maps):
            raise InputError("--find-only makes no fill. Leave out --layer and --maps.")
        if self.mask is None and not (timed or prompts or self.borders or self.finds):
            raise InputError(
                "Nothing is marked for removal. Add --mask, --box or --click; "
                "or --subtitles or --logos."
            )
        super().__post_init__()
        has_masks = self.mask is not None or prompts
        if not has_masks and (self.shadow or (self.save_masks and not self.finds)):
            raise InputError(
                "A fixed box has no shadow to find, and no masks to save. Add --click or --track, "
                "or leave out --shadow and --save-masks."
            )

    @property
    def finds(self) -> bool:
        return self.subtitles or self.logos

    @cached_property
    def place(self) -> TimedBox | None:
        from outframe.media import TimedBox

        return TimedBox.parse(self.within) if isinstance(self.within, str) else self.within

    @cached_property
    def timed(self) -> list[TimedBox]:
        from outframe.media import TimedBox
        from outframe.media.masks import MAX_BOXES

        if len(boxes := list(islice(self.boxes, MAX_BOXES + 1))) > MAX_BOXES:
            raise InputError(f"There are more than {MAX_BOXES} boxes. Draw them in a mask video.")
        return [TimedBox.parse(it) if isinstance(it, str) else it for it in boxes]

    @cached_property
    def span(self) -> range | None:
        span = parse_span(self.frames) if isinstance(self.frames, str) else self.frames
        if span is not None and not (
            isinstance(span, range) and span and span.step == 1 and span.start >= 0
        ):
            raise InputError(f'{span!r} is not a run of frames. Give range(10, 100), or "10-99".')
        return span

    @cached_property
    def keep_prompts(self) -> list[Prompt]:
        from outframe.selection.prompts import read_prompts

        return read_prompts(self.keep_clicks, ())

    @cached_property
    def prompts(self) -> list[Prompt]:
        from outframe.selection.prompts import read_prompts

        return read_prompts(self.clicks, self.tracks)


class Framing(Filling):
    """The lens, what to fill, and what fills it.

    `by` and `blind_spot` are fractions, and `aspect` is width over height as shown.
    """

    calibration: Name | None = option(
        "--calib", "FILE", "The camera's calibration.", role=Role.INPUT
    )
    camera_name: str | None = option("--camera", "NAME", "Which camera, if the file holds several.")
    fov: float | None = option(
        "--fov", "DEG", "Instead of --calib: the horizontal field of view.", parse_number
    )
    by: float | None = option(
        "--by",
        "20%",
        "Widen each field angle by this much: 20% if nothing else is asked for.",
        parse_share,
    )
    aspect: float | None = option(
        "--aspect", "16:9", "Instead: extend to this shape.", parse_aspect
    )
    size: tuple[int, int] | None = option(
        "--size", "WxH", "Instead: extend to this many pixels.", parse_size
    )
    mask: Name | None = option(
        "--mask", "PICTURE", "Fill what is white, or opaque, in this picture.", role=Role.INPUT
    )
    blind_spot: float | None = option(
        "--blind-spot", "10%", "Fill this much of the centre.", parse_share
    )
    max_age: float | None = option(
        "--max-age",
        "SECONDS",
        "Use only frames within this time.  "
        "[default: 3 into the past of a live or travelling camera]",
        parse_number,
    )
    outline: bool = switch("--outline", "Draw a line around what the sensor saw.")
    annotator: Callable[[Expander], Annotate] | None = None

    def __post_init__(self) -> None:
        if self.calibration is not None and self.fov is not None:
            raise InputError("Both a calibration and a field of view are given. Choose one.")
        super().__post_init__()
        if self.painter is not None and getattr(self, "lookahead", 0) != "all":
            raise InputError(
                "A painter works on key frames of a whole recording. Add --lookahead all, or "
                "leave out --painter."
            )
        if self.camera_name is not None and self.calibration is None:
            raise InputError(
                f"The camera {self.camera_name} is named, but no calibration. Add --calib."
            )


class Posing(Options):
    poses: Name | None = option(
        "--poses",
        "FILE|TOPIC",
        "A KITTI or TUM trajectory, or a bag's odometry.",
        role=Role.INPUT_OR_NAME,
    )


class Playback(Posing):
    """What only a recording allows."""

    references: Mapping[int, Name] | None = option(
        "--reference",
        "FRAME=IMAGE",
        "The whole widened picture of one frame, counted from 0, to fill from. "
        "Implies --lookahead all. Repeatable.",
        parse_references,
        role=Role.INPUT,
        repeatable=True,
    )
    lookahead: int | Literal["all"] = option(
        "--lookahead", "N|all", "Also fill from this many later frames.", parse_lookahead, default=0
    )
    topics: Sequence[str] = repeatable(
        "--topic", "NAME", "A bag's image topic. Repeat it for several cameras."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.references and self.lookahead == 0:
            vars(self)["lookahead"] = "all"
        if self.poses is not None and self.lookahead != 0:
            raise InputError("Poses are used only without look-ahead. Leave out one of the two.")


class Pacing(Options):
    """What only a live source needs. Setting `stop` ends the run."""

    timeout: float = option(
        "--timeout",
        "SECONDS",
        "Give up on a live INPUT silent for this long.",
        parse_number,
        default=10,
    )
    drop: bool = option(
        "--no-drop", "", "Make a live INPUT wait, however late that gets.", not_, default=True
    )
    pixel_format: str | None = option(
        "--pixel-format",
        "CODE",
        "Of a Video4Linux camera: MJPG, YUYV and others.  [default: the one it is set to]",
    )
    stop: Event | None = None


class Widening(Framing, Playback, FileWriting):
    """The options of `outframe expand` for files."""


class LiveWidening(Framing, Pacing, Posing, Writing):
    """The options of `outframe expand` for a live source."""


class AnyWidening(Widening, LiveWidening):
    """The options of `outframe expand`, whichever its source turns out to be."""


MIN_SCORE = 0.7
_MODEL = "A Transformers model's hub name or folder. Implies --{}."


class Models(Options):
    """The detector and the segmenter of `outframe perceive` and `outframe eval`."""

    detect: bool = switch("--detect", "Detect objects, by default with DETR.")
    segment: bool = switch("--segment", "Segment, by default with SegFormer.")
    detector: str | None = option("--detector", "MODEL", _MODEL.format("detect"))
    segmenter: str | None = option("--segmenter", "MODEL", _MODEL.format("segment"))
    min_score: float = option(
        "--min-score", "0..1", "Drop less certain detections.", parse_number, default=MIN_SCORE
    )

    @property
    def detects(self) -> bool:
        return bool(self.detect or self.detector)

    @property
    def segments(self) -> bool:
        return bool(self.segment or self.segmenter)


class Logging(Options):
    json_path: Name | None = option(
        "--json", "FILE", "Save a JSON line for each frame.", role=Role.OUTPUT
    )


class Detecting(Models):
    max_invented: float = option(
        "--max-invented",
        "50%",
        "Drop detections with more of their box invented. 100% keeps all.",
        parse_share,
        default=0.5,
    )


class Perception(Detecting, Logging, AnyWidening):
    """The options of `outframe perceive`."""

    outline: bool = False  # no option, as it is always drawn

    @property
    def detects(self) -> bool:
        return super().detects or not self.segments


class Subscribing(Framing):
    """What the node listens to."""

    topic: str = option("--topic", "NAME", "The camera's pictures.", default="image_raw")
    odometry: str | None = option("--poses", "TOPIC", "The body's odometry.")
    fixed_frame: str | None = option(
        "--fixed-frame", "FRAME", "Instead: take poses from tf, in this frame, such as odom."
    )
    depth: str | None = option("--depth", "TOPIC", "Depth that is registered to the pictures.")

    def __post_init__(self) -> None:
        if self.odometry and self.fixed_frame:
            raise InputError("Both odometry and a fixed frame are given. Choose one.")
        super().__post_init__()


class NodeOptions(Subscribing, Detecting):
    """The options of `outframe node`. Setting `stop` ends it."""

    timeout: float | None = option(
        "--timeout", "SECONDS", "Fail if no frame comes for this long.", parse_number
    )
    stop: Event | None = None
    progress: Progress | None = None
