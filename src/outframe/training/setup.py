"""`train`: from names and paths to a running `Trainer`."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.state import AcceleratorState

from outframe.common.errors import InputError, OutputError
from outframe.common.progress import Progress, Stage
from outframe.datasets.layouts import Side
from outframe.datasets.paths import footage_paths
from outframe.media.snapshot import Snapshot
from outframe.networks import LAFC, Discriminator, DiscriminatorConfig, probes
from outframe.networks.checkpoints import Network
from outframe.networks.runtime import Precision, best_device, place
from outframe.training.learner import Learner
from outframe.training.material import TrainingData
from outframe.training.recipes import NETWORKS, Recipe, Settings, flattened, make_recipe, published
from outframe.training.runs import RunFolder
from outframe.training.starts import untrained
from outframe.training.tasks.base import Task
from outframe.training.tasks.fgt import FGTTask
from outframe.training.tasks.flowlens import FlowLensTask
from outframe.training.tasks.lafc import LAFCTask
from outframe.training.teachers import Teacher
from outframe.training.trainer import Trainer, TrainingReport

PathName = str | PathLike[str]

_PRECISIONS = {"float32": "no", "bfloat16": "bf16", "float16": "fp16"}
_QUIRKS = ("model.reversed_flow", "model.shrunk_flow", "model.misaligned_hub")
_READING = Stage("reading", counts_frames=False)
_SHARED_WITH_LAFC = ("steps", "teacher", "precision", "seed", "size", "crop_from", "masks")


def train(
    name: str,
    data: PathName,
    output: PathName,
    *,
    settings: Settings | None = None,
    as_described: bool = False,
    init: PathName | None = None,
    lafc: PathName | None = None,
    validation: PathName | None = None,
    side: Side = "outer",
    calib: Path | None = None,
    camera: str | None = None,
    mask: Path | None = None,
    device: str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> list[TrainingReport]:
    """Train a network into the folder `output`, or resume the same run there.

    The arguments are the options of `outframe train`. Accelerate allows one device and precision
    in the life of a process.

    Returns:
        A report for each network trained, as FGT may need LAFC first. Of several processes, only
        the first gets any.
    """
    if name not in NETWORKS:
        raise InputError(f"There is no network {name!r}. Choose {', '.join(NETWORKS)}.")
    folder, settings = Path(output), flattened(settings or {})
    settings = {**settings, **dict.fromkeys(_QUIRKS if as_described else (), False)}
    footage = footage_paths(Path(data), "train", side)
    footage += footage_paths(Path(validation or data), "test", side)
    inputs = Snapshot([*footage, *map(Path, filter(None, [calib, mask]))])
    material = TrainingData.open(data, validation, side, calib, camera, mask)
    start = NETWORKS[name].load(init) if init else None
    if init and NETWORKS[name].find(init).resolve() == RunFolder(folder, name).weights.resolve():
        raise OutputError(f"Training would overwrite {init}, its start. Choose another output.")

    def recipe_of(name: str, settings: Settings, start: Network | None) -> Recipe:
        defaults = published(name, material.dataset, material.side)
        defaults = {**defaults, "masks": ("stored",)} if mask else defaults
        return make_recipe(name, defaults, settings, start)

    recipe = recipe_of(name, settings, start)
    with _accelerating(recipe, device) as accelerator:
        job = _Preparation(material, inputs, accelerator, overwrite, progress)
        reports = []
        if name == "fgt" and lafc is None:
            lafc, lafc_run = folder, RunFolder(folder, "lafc")
            notes = lafc_run.notes()
            unfinished = notes and notes["step"] < notes["identity"]["steps"]
            if not LAFC.search(folder) or (unfinished and not overwrite):
                shared = {key: settings[key] for key in _SHARED_WITH_LAFC if key in settings}
                reports.append(job.train(lafc_run, recipe_of("lafc", shared, None)))
        reports.append(job.train(RunFolder(folder, name), recipe, init, start, lafc))
    return [report for report in reports if report]


class _Preparation:
    def __init__(
        self,
        material: TrainingData,
        inputs: Snapshot,
        accelerator: Accelerator,
        overwrite: bool,
        progress: Progress | None,
    ) -> None:
        self.material, self.accelerator, self.overwrite = material, accelerator, overwrite
        self.inputs, self.progress = inputs, progress if accelerator.is_main_process else None

    def train(
        self,
        run: RunFolder,
        recipe: Recipe,
        init: PathName | None = None,
        start: Network | None = None,
        lafc: PathName | None = None,
    ) -> TrainingReport | None:
        accelerator, processes = self.accelerator, self.accelerator.num_processes
        task = self._task(run.name, recipe, lafc)
        identity = recipe.settings() | {"number of processes": processes}
        identity["--init"] = start and _digest(*start.parameters())
        identity["masks' checksum"] = _digest(*map(torch.from_numpy, task.source.fixed_masks))
        if isinstance(task, FGTTask):
            identity["LAFC"] = _digest(*task.lafc.network.parameters())
        if not self.overwrite:
            run.check_continues(identity)  # now, as reading the footage can take long
        training, held_out = self.material.reels(
            recipe,
            run.reels,
            accelerator.process_index / processes,
            partial(_READING.report, self.progress),
        )
        self.inputs.check()  # from here on, training reads its own copy
        listing = repr([(reel.name, reel.span) for reel in training]).encode(errors="replace")
        identity["data's checksum"] = hashlib.sha256(listing).hexdigest()[:12]
        if not self.overwrite:
            run.check_continues(identity)
        resumed = None if self.overwrite else run.notes()

        torch.manual_seed(recipe.seed)
        network = start or untrained(run.name, recipe)
        learner = Learner(task, network, _discriminator(run.name, task, init), accelerator)
        if accelerator.is_main_process:
            _bring_companions(run, task)
        trainer = Trainer(run, learner, accelerator, training, held_out, identity, self.progress)
        report = trainer.train(resumed)
        accelerator.wait_for_everyone()
        run.drop_reels()
        return report

    def _task(self, name: str, recipe: Recipe, lafc: PathName | None) -> Task:
        device = self.accelerator.device
        parts = recipe, self.material.source(recipe), Teacher.open(recipe.teacher, device)
        if name == "fgt":
            assert lafc is not None
            precision: Precision = "float32" if recipe.precision == "float32" else "auto"
            return FGTTask(*parts, place(LAFC.load(lafc), device, precision, probes.lafc))
        return LAFCTask(*parts) if name == "lafc" else FlowLensTask(*parts)


@contextmanager
def _accelerating(recipe: Recipe, device: str | None) -> Iterator[Accelerator]:
    where = best_device(device)
    if recipe.precision == "float16" and where.type == "cpu":
        raise InputError("float16 needs a GPU. On the CPU, choose precision=bfloat16.")
    if where.index is not None:
        raise InputError(f"Choose GPUs with CUDA_VISIBLE_DEVICES={where.index}, not as {device}.")
    # A window of one frame leaves the flow network idle. Buffers evolve alike in every process.
    sharing = DistributedDataParallelKwargs(
        find_unused_parameters=recipe.window == 1, broadcast_buffers=False
    )
    accelerator = Accelerator(
        cpu=where.type == "cpu",
        mixed_precision=_PRECISIONS[recipe.precision],
        kwargs_handlers=[sharing],
    )
    try:
        yield accelerator
        accelerator.end_training()
    finally:  # or a later run in this process could not choose its own precision and device
        AcceleratorState._reset_state(reset_partial_state=True)


def _discriminator(name: str, task: Task, init: PathName | None) -> Discriminator | None:
    """The one beside the checkpoint to start from, if `outframe train` left one there."""
    if name == "lafc" or not task.recipe.adversarial_weight:
        return None
    if init and (file := RunFolder(NETWORKS[name].find(init).parent, name).discriminator).exists():
        return Discriminator.load(file)
    width = task.recipe.discriminator_width
    return Discriminator(DiscriminatorConfig(width, task.discriminator_padding))


def _bring_companions(run: RunFolder, task: Task) -> None:
    """Give the folder the other networks that the fgt engine needs."""
    raft = task.teacher.raft
    if raft and not isinstance(task, FlowLensTask) and not raft.network.search(run.folder):
        raft.network.save(run.folder / "raft.safetensors")
    if isinstance(task, FGTTask) and not LAFC.search(run.folder):
        task.lafc.network.save(RunFolder(run.folder, "lafc").weights)


def _digest(*tensors: torch.Tensor) -> str:
    content = (tensor.detach().float().cpu().numpy().tobytes() for tensor in tensors)
    return hashlib.sha256(b"".join(content)).hexdigest()[:12]
