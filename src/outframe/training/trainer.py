"""The training loop, with its curves, validation and checkpoints."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import torch
from accelerate import Accelerator
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from outframe.common.errors import OutframeError
from outframe.common.parallel import parallel_map
from outframe.common.progress import Progress, Stage
from outframe.training.learner import Learner
from outframe.training.reels import PreparedVideo
from outframe.training.runs import Notes, RunFolder
from outframe.training.sampling import validation_places
from outframe.training.tasks.base import Batch
from outframe.training.validation import validate

_LOG_EVERY = 20  # steps


@dataclass(frozen=True)
class TrainingReport:
    """How a run ended. The scores are of `measure`, on videos that it did not train on."""

    weights: Path
    steps: int
    measure: str
    before: float
    after: float
    baseline_name: str
    baseline: float


@dataclass(eq=False)
class Trainer:
    """Only the first process validates and writes. `identity` is what a resumed run must match."""

    run: RunFolder
    learner: Learner
    accelerator: Accelerator
    training: Sequence[PreparedVideo]
    held_out: Sequence[PreparedVideo]
    identity: Notes
    progress: Progress | None

    def __post_init__(self) -> None:
        self._task, self._recipe = self.learner.task, self.learner.task.recipe
        lanes = self._recipe.batch * self.accelerator.num_processes
        self._order = self._task.order(self.training, lanes, self._recipe)
        self._scores: dict[str, float] = {}
        self._curves: SummaryWriter | None = None

    def train(self, resumed: Notes | None) -> TrainingReport | None:
        """Returns None in every process but the first."""
        first = resumed["step"] if resumed else 0
        if resumed:
            self.learner.restore(self.run.tensors(), resumed["scale"])
            self._scores = resumed["scores"]
        if not self.accelerator.is_main_process:
            self._steps_from(first)
            return None
        self.run.save_recipe(self._recipe)
        # Curves that a killed run drew after its last checkpoint are dropped.
        self._curves = SummaryWriter(str(self.run.logs), purge_step=first + bool(resumed))
        with closing(self._curves):
            if not resumed:
                self._validate(0)
            self._steps_from(first)
        return TrainingReport(
            self.run.weights,
            self._recipe.steps,
            self._task.measure,
            baseline_name=self._task.baseline_name,
            **self._scores,
        )

    def _steps_from(self, first: int) -> None:
        recipe, device = self._recipe, self.accelerator.device
        pins = device.type == "cuda"
        saved, remark = time.monotonic(), ""
        stage = Stage(self.run.name, counts_frames=False)
        stage.report(self.progress, first, recipe.steps)
        batches = parallel_map(self._batch, range(first, recipe.steps))
        for step, (batch, new_video) in enumerate(batches, first + 1):
            batch = {key: maps.to(device, non_blocking=pins) for key, maps in batch.items()}
            rate, last = recipe.rate_at(step - 1), step == recipe.steps
            losses = self.learner.step(batch, rate, new_video=new_video)
            if step % _LOG_EVERY == 0 or step == 1 or last:
                remark = self._log(step, losses, rate)
            if step % recipe.validate_every == 0 or last:
                self._validate(step)
            is_due = time.monotonic() - saved >= 60 * recipe.save_minutes
            if self._agreed(step, is_due) and not last:
                self._save(step)
                saved = time.monotonic()
            stage._replace(remark=remark).report(self.progress, step, recipe.steps)
        self._save(recipe.steps)

    def _batch(self, step: int) -> tuple[Batch, bool]:
        """This process's share. As published, any lane that begins a video clears all the cache."""
        first = self._recipe.batch * self.accelerator.process_index
        places = [self._order.place(step, first + lane) for lane in range(self._recipe.batch)]
        batch, device = self._task.batch(places), self.accelerator.device
        if device.type == "cuda":  # the step need not wait for a copy from pinned memory
            with torch.cuda.device(device):  # a loader's thread starts on the first GPU
                batch = {key: maps.pin_memory() for key, maps in batch.items()}
        return batch, any(place.start == 0 for place in places)

    def _agreed(self, step: int, is_due: bool) -> bool:
        """Whether any process is due to save. They are seldom asked, as that waits for the GPU."""
        if self.accelerator.num_processes == 1:
            return is_due
        if is_due:
            self.accelerator.set_trigger()
        return step % _LOG_EVERY == 0 and self.accelerator.check_trigger()

    def _log(self, step: int, losses: dict[str, Tensor], rate: float) -> str:
        means = self.accelerator.reduce(torch.stack(list(losses.values())), "mean")
        if self._recipe.precision != "float16":  # there, the loss scale skips steps that overflow
            self._check_finite([means], step)
        values = dict(zip(losses, means.tolist(), strict=True))
        if self._curves:
            self._curves.add_scalar("rate", rate, step)
            for name, value in values.items():
                self._curves.add_scalar(f"loss/{name}", value, step)
        return f"hole loss {values['hole']:.3f}, validation {self._scores.get('after', 0):.3f}"

    def _validate(self, step: int) -> None:
        if not self._curves:
            return
        places = validation_places(self.held_out, self._recipe)
        result = validate(self._task, self.learner.parts["generator"].module, places)
        self._scores.setdefault("before", result.network)
        self._scores |= {"after": result.network, "baseline": result.baseline}
        self._curves.add_scalar("validation/network", result.network, step)
        self._curves.add_scalar("validation/baseline", result.baseline, step)
        self._curves.add_image("validation/samples", result.picture.nan_to_num(), step)

    def _save(self, step: int) -> None:
        tensors, scale = self.learner.state()
        self._check_finite(list(tensors.values()), step)
        if not self._curves:
            return
        notes = {"step": step, "identity": self.identity, "scale": scale, "scores": self._scores}
        self.run.save(tensors, notes)
        paths = {"generator": self.run.weights, "discriminator": self.run.discriminator}
        for role, part in self.learner.parts.items():
            part.network.save(paths[role])
        self._curves.flush()

    def _check_finite(self, tensors: list[Tensor], step: int) -> None:
        if not all(tensor.isfinite().all() for tensor in tensors):
            raise OutframeError(
                f"Training diverged by step {step}. Any checkpoint in {self.run.folder} is from "
                "before that. Train again with a lower rate, or with precision=float32."
            )
