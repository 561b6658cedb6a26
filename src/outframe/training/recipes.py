"""Everything that decides the trained weights. The defaults are the published recipes."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
)

from outframe.common.errors import InputError
from outframe.datasets import Dataset
from outframe.datasets.layouts import VIDEO_LENGTH
from outframe.networks import FGT, LAFC, FGTConfig, FlowLens, FlowLensConfig, LAFCConfig
from outframe.networks.checkpoints import Network

RECIPE_VERSION = 1
Settings = Mapping[str, Any]  # by dotted name, such as "batch" or "model.blocks"
MaskKind = Literal["outer", "inner", "random", "stored"]
Share = Annotated[float, Field(gt=0, lt=1)]
Part = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[int, Field(ge=32, le=4096, multiple_of=4)]
Beta = Annotated[float, Field(ge=0, lt=1)]

NETWORKS: dict[str, type[Network]] = {
    "flowlens": FlowLens,
    "flowlens-s": FlowLens,
    "lafc": LAFC,
    "fgt": FGT,
}
_MULTIPLES = {"channels": 8, "token_width": 4}
_MULTIPLES |= dict.fromkeys(("hidden_channels", "deform_groups", "flow_width", "width"), 2)


class Recipe(BaseModel):
    """docs/training.md explains each field. The defaults here are FlowLens's."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    steps: PositiveInt = 500_000
    batch: PositiveInt = 2  # for each process
    optimiser: Literal["adam", "muon"] = "adam"
    rate: PositiveFloat = 2.5e-5
    rate_drops: tuple[Share, ...] = (0.8,)  # tenfold, at these shares of the steps
    warm_up: Part = 0  # the share of the steps over which the rate rises from zero
    cool_down: Part = 0  # and that over which it falls to zero
    betas: tuple[Beta, Beta] = (0.0, 0.99)
    precision: Literal["float32", "bfloat16", "float16"] = "float32"
    seed: NonNegativeInt = 0
    linear_start: bool = False

    size: tuple[Side, Side] = (432, 240)
    crop_from: tuple[Side, Side] | None = None
    augment: bool = False
    video_length: Annotated[int, Field(ge=2)] = VIDEO_LENGTH
    window: PositiveInt = 5
    references: NonNegativeInt = 3
    references_from: Literal["past", "anywhere"] = "past"
    masks: Annotated[tuple[MaskKind, ...], Field(min_length=1)] = ("outer", "random")
    mask_rates: Annotated[tuple[Share, ...], Field(min_length=1)] = (0.05, 0.1, 0.2)
    teacher: str = "dis"

    valid_weight: NonNegativeFloat = 1
    adversarial_weight: NonNegativeFloat = 0.01
    discriminator_width: PositiveInt = 32
    flow_weight: NonNegativeFloat = 1
    smoothness_weight: NonNegativeFloat = 1
    warp_weight: NonNegativeFloat = 0.01
    edge_weight: NonNegativeFloat = 1

    validate_every: PositiveInt = 5000
    validation_videos: PositiveInt = 8
    validation_clips: PositiveInt = 4
    save_minutes: NonNegativeFloat = 10

    model: dict[str, Any] = {}

    def rate_at(self, step: int) -> float:
        drops = sum(step >= round(share * self.steps) for share in self.rate_drops)
        rising = (step + 1) / max(self.warm_up * self.steps, 1)
        falling = (self.steps - step) / max(self.cool_down * self.steps, 1)
        return self.rate * 0.1**drops * min(rising, 1, falling)

    def settings(self) -> dict[str, Any]:
        return flattened(self.model_dump(mode="json"))


# A run may be resumed with other values of these.
FREE = ("steps", "validate_every", "validation_videos", "validation_clips", "save_minutes")

_FGT: Settings = {"rate": 1e-4, "betas": (0.9, 0.999), "masks": ("random",), "rate_drops": (0.6,)}
_LAFC: Settings = {
    **_FGT,
    "steps": 280_000,
    "batch": 4,
    "rate_drops": (3 / 7, 6 / 7),
    "size": (256, 256),
    "adversarial_weight": 0,
}
_INPAINTING: Settings = {
    "batch": 8,
    "rate": 1e-4,
    "masks": ("random",),
    "references_from": "anywhere",
}


def published(name: str, dataset: Dataset, side: str) -> Settings:
    """Where the recipe for this network and data set departs from the defaults of `Recipe`."""
    if name in ("lafc", "fgt"):
        return _LAFC if name == "lafc" else _FGT
    if dataset.kind in ("DAVIS", "YouTube-VOS", "indexed"):
        return _INPAINTING
    masks = {"KITTI360-EX": ("stored",), "KITTI-360": (side,)}.get(dataset.kind, (side, "random"))
    return {"masks": masks, "size": (336, 336) if side == "inner" else (432, 240)}


def make_recipe(name: str, defaults: Settings, settings: Settings, start: Network | None) -> Recipe:
    """Check the settings, and complete `model`: from the checkpoint to start from, if any."""
    model = {key[6:]: value for key, value in settings.items() if key.startswith("model.")}
    rest = {key: value for key, value in settings.items() if not key.startswith("model.")}
    if isinstance(start, FlowLens):
        defaults = {**defaults, "size": (start.config.width, start.config.height)}
    recipe: Recipe = _checked(Recipe, {**defaults, **rest}, "")
    if recipe.crop_from and any(a < b for a, b in zip(recipe.crop_from, recipe.size, strict=True)):
        raise InputError(f"crop_from is smaller than size, {list(recipe.size)}. Make it larger.")

    usual = {"flowlens": FlowLensConfig(), "flowlens-s": FlowLensConfig.small()}
    base: Any = start.config if start else {**usual, "lafc": LAFCConfig(), "fgt": FGTConfig()}[name]
    if name in usual:
        sides = dict(zip(("width", "height"), recipe.size, strict=True))
        if any(model.get(key, side) != side for key, side in sides.items()):
            raise InputError("model.width and model.height follow size. Set size=[WIDTH,HEIGHT].")
        model |= sides
    config = asdict(_checked(type(base), asdict(base) | model, "model."))
    for key, value in config.items():
        multiple = _MULTIPLES.get(key, 1)
        if type(value) is int and (value < 1 or value % multiple):
            raise InputError(f"model.{key} is {value}. Give a positive multiple of {multiple}.")
        if start and value != getattr(base, key):
            raise InputError(
                f"model.{key} is {value}, but {getattr(base, key)} in the checkpoint to start "
                "from. Leave it as it is there, or train afresh."
            )
    if name in usual and 2 * config["channels"] % config["deform_groups"]:
        raise InputError("model.deform_groups must divide twice model.channels. Change either.")
    if name == "lafc":
        config["flow_source"] = "dis" if recipe.teacher == "dis" else "raft"
    return recipe.model_copy(update={"model": config})


_MOST_BYTES = 1_000_000


def read_settings(file: Path | None, assignments: Iterable[str] = ()) -> dict[str, Any]:
    """The settings in a YAML file, and then those written as KEY=VALUE."""
    try:
        if file and file.stat().st_size > _MOST_BYTES:
            raise InputError(
                f"{file} is past the limit of 1 MB for settings. Is it the right file?"
            )
        content = _parsed(file.read_bytes(), file) if file else None
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Check the name.") from error
    if not isinstance(content, dict | None):
        raise InputError(f"{file} does not hold settings. Write one on each line, as in batch: 4.")
    settings = flattened(content or {})
    if (version := settings.pop("version", RECIPE_VERSION)) != RECIPE_VERSION:
        raise InputError(
            f"{file} has format version {version!r}, but this outframe reads version "
            f"{RECIPE_VERSION}. Upgrade outframe."
        )
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"{assignment!r} is not a setting. Write it as in batch=4.")
        settings |= flattened({key.strip(): _parsed(value, assignment)})
    return settings


def flattened(settings: Settings) -> dict[str, Any]:
    """With the entries of `model` under dotted names."""
    flat = {str(key): value for key, value in settings.items()}
    if not isinstance(model := flat.pop("model", {}), dict):
        raise InputError(f"model is {model!r}. Set its parts, as in model.blocks=4.")
    return flat | {f"model.{key}": value for key, value in model.items()}


def _parsed(text: bytes | str, source: Path | str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"{source} is not valid YAML. Check its brackets and indents.") from error


def _checked(kind: type[Any], values: Settings, prefix: str) -> Any:
    try:
        return TypeAdapter(kind).validate_python(values, extra="forbid")
    except ValidationError as error:
        fault = error.errors()[0]
        key = fault["loc"][0]
        if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            message = f"There is no setting {prefix}{key}. docs/training.md lists them."
        else:
            message = f"{prefix}{key} cannot be {values[str(key)]!r}. {fault['msg']}."
        raise InputError(message) from error
