"""Handing the steps of many jobs to workers, earlier jobs first."""

import logging
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from outframe.batch.clashes import clashes
from outframe.batch.pools import LocalPool, Pool
from outframe.batch.steps import Answer, Plan, Step
from outframe.common.errors import InputError, OutframeError
from outframe.common.extras import require_extra
from outframe.common.messages import without_secrets
from outframe.common.progress import Progress, Stage
from outframe.jobs import Job, Report
from outframe.jobs.state import State
from outframe.media.publishing import is_unfinished
from outframe.media.snapshot import Snapshot
from outframe.media.staging import reporting

log = logging.getLogger(__name__)

_ATTEMPTS = 3  # at a step whose worker dies
_MOST_OPEN = 512  # jobs, as each holds a file open
_MOST_FAULTS = 20  # that are shown
_PARTS = Stage("Parts", counts_frames=False)


@dataclass(frozen=True)
class Outcome:
    """How a job ended: with a `report` if it is done, and with an `error` if it failed."""

    job: Job
    status: Literal["done", "skipped", "failed"]
    report: Report | None = None
    error: str | None = None


def run_batch(
    jobs: Iterable[Job],
    *,
    workers: int | None = None,
    ray: str | None = None,
    progress: Progress | None = None,
    finished: Callable[[Outcome], None] | None = None,
) -> list[Outcome]:
    """Do what `outframe batch` does, and return an outcome for each job, in their order.

    Only faults of the list itself are raised, before any job starts. Workers import the calling
    script, so call this under `if __name__ == "__main__":`.

    Args:
        workers: How many run at once. By default, as many as cores and memory allow.
        ray: The address of a Ray cluster to use instead of this machine.
        progress: Called with the steps done and known so far. It may raise, to stop.
        finished: Called as each job ends.
    """
    jobs = list(jobs)
    if workers is not None and workers < 1:
        raise InputError(f"There are to be {workers} workers. Give 1 or more.")
    refuse([*filter(None, map(_fault_of, jobs)), *clashes(jobs)])
    if ray is None:
        pool: Pool = LocalPool(workers)
    else:
        require_extra("ray", "Running on a cluster needs", "ray")
        from outframe.batch.cluster import RayPool

        pool = RayPool(ray, workers)
    schedule = _Schedule(jobs, pool, Path.cwd() if ray else Path(), finished)
    with closing(schedule), closing(pool):  # the workers stop before the locks are let go
        while schedule.advance():
            _PARTS.report(progress, *schedule.progress())
    return [schedule.outcomes[index] for index in range(len(jobs))]


def refuse(faults: Sequence[str]) -> None:
    """Raise one error for all that is wrong with a list of jobs, if anything is."""
    if faults:
        more = [f"There are {len(faults) - _MOST_FAULTS} more."] * (len(faults) > _MOST_FAULTS)
        raise InputError("\n".join([*faults[:_MOST_FAULTS], *more, "No job was started."]))


def _fault_of(job: Job) -> str | None:
    try:
        job.checked()
    except OutframeError as error:
        return f"The job for {without_secrets(str(job.source))}: {error}"
    return None


class _RunningJob:
    """A job that has begun."""

    def __init__(self, index: int, job: Job, inputs: Snapshot, lock: ExitStack) -> None:
        self.inputs = inputs
        self.index, self.lock, self.started = index, lock, time.perf_counter()
        self.ready = deque([Step(job, uuid.uuid4().hex, "begin")])
        self.running = self.steps_done = 0
        self.plan, self.unfilled = Plan(), set[int]()
        self.crashes, self.warned = Counter[tuple[str, int]](), set[str]()
        self.report: Report | None = None
        self.error: str | None = None

    def hear(self, step: Step, answer: Answer) -> None:
        """Take a worker's answer, and make ready the steps that it allows."""
        self.running -= 1
        for message in answer.warnings:
            if message not in self.warned:
                self.warned.add(message)
                log.warning("%s", message)
        if answer.crashed:
            self._retry(step, answer.error)
        elif answer.error:
            self.error = self.error or self.inputs.fault() or answer.error
        elif isinstance(answer.result, Report):
            seconds = time.perf_counter() - self.started
            self.report = replace(answer.result, seconds=seconds, resumed=self.plan.resumed)
        else:
            self._go_on(step, answer.result)
        if self.error:
            self.ready.clear()

    def _retry(self, step: Step, cause: str | None) -> None:
        self.crashes[step.kind, step.part] += 1
        if self.crashes[step.kind, step.part] < _ATTEMPTS:
            log.warning("A worker on %s died (%s). Trying again.", step.job.source, cause)
            self.ready.appendleft(step)
        else:
            self.error = (
                f"Its worker died {_ATTEMPTS} times ({cause}). The file may be damaged, or "
                "memory short: export it again, or use fewer --workers."
            )

    def _go_on(self, step: Step, plan: Plan | None) -> None:
        if plan:
            self.plan, self.unfilled, step = plan, set(plan.parts), replace(step, plan=plan)
            self.ready += (replace(step, kind="fill", part=part) for part in plan.parts)
        elif step.kind == "fill":
            self.steps_done += 1
            self.unfilled.remove(step.part)
            # Seams come first, as their edges take room until then. The last are left to `finish`.
            for seam in (step.part, step.part + 1) if self.ready else ():
                if seam and not {seam - 1, seam} & self.unfilled:
                    self.ready.appendleft(replace(step, kind="mend", part=seam))
        if not (self.ready or self.running):
            self.ready.append(replace(step, kind="finish", inputs=self.inputs))


class _Schedule:
    def __init__(
        self, jobs: list[Job], pool: Pool, home: Path, finished: Callable[[Outcome], None] | None
    ) -> None:
        self._jobs, self._pool, self._home, self._finished = jobs, pool, home, finished
        self._waiting = deque(range(len(jobs)))
        self._runs: list[_RunningJob] = []
        self._running: dict[Future[Answer], tuple[_RunningJob, Step]] = {}
        self._steps_over = 0
        self.outcomes: dict[int, Outcome] = {}

    def advance(self) -> bool:
        """Start what can start, and wait a moment for answers. False when all is over."""
        while self._start_next():
            pass
        if not self._running:
            return False
        for future in wait(self._running, 1, FIRST_COMPLETED).done:
            run, step = self._running.pop(future)
            run.hear(step, future.result())
            if not (run.ready or run.running):
                self._runs.remove(run)
                run.lock.close()
                self._steps_over += len(run.plan.parts)
                self._end(run.index, "done" if run.report else "failed", run.report, run.error)
        return True

    def progress(self) -> tuple[int, int]:
        done = sum(run.steps_done for run in self._runs) + len(self.outcomes)
        known = sum(len(run.plan.parts) for run in self._runs) + len(self._jobs)
        return self._steps_over + done, self._steps_over + known

    def close(self) -> None:
        for run in self._runs:
            run.lock.close()

    def _start_next(self) -> bool:
        run = next((run for run in self._runs if run.ready), None)
        if run is None:
            if not self._waiting or len(self._runs) >= _MOST_OPEN:
                return False
            self._open(self._waiting.popleft())
        elif self._pool.has_room(run.ready[0], [step for _, step in self._running.values()]):
            demand = len(self._waiting) + sum(len(it.ready) + it.running for it in self._runs)
            step = run.ready.popleft()
            self._running[self._pool.submit(step, demand)] = run, step
            run.running += 1
        else:
            return False
        return True

    def _open(self, index: int) -> None:
        job, lock = self._jobs[index], ExitStack()
        job = job.with_paths(self._home.joinpath)
        try:
            state = State(job.outputs[0])
            with reporting(job.outputs[0]):
                written = all(it.is_file() or any(it.glob("[!.]*")) for it in job.outputs)
            is_done = written and not any(map(is_unfinished, job.outputs))
            if is_done and not job.options.get("overwrite"):
                return self._end(index, "skipped")
            inputs = Snapshot(job.inputs)
            lock.enter_context(state.held(job.outputs, inputs))
        except OutframeError as error:
            return self._end(index, "failed", error=str(error))
        return self._runs.append(_RunningJob(index, job, inputs, lock))

    def _end(
        self,
        index: int,
        status: Literal["done", "skipped", "failed"],
        report: Report | None = None,
        error: str | None = None,
    ) -> None:
        self.outcomes[index] = Outcome(self._jobs[index], status, report, error)
        if self._finished:
            self._finished(self.outcomes[index])
