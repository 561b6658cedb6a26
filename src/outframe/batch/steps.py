"""What a worker is asked to do, and doing it. The state's lock is held by whoever asks."""

import time
from dataclasses import dataclass, field
from typing import Literal

import cv2

from outframe.common.errors import OutframeError
from outframe.common.messages import hearing_warnings
from outframe.jobs import Job, Report, running
from outframe.jobs.expand import is_bag_name
from outframe.jobs.identity import program_key
from outframe.jobs.segments import Segments
from outframe.jobs.state import State
from outframe.jobs.work import Work
from outframe.media.snapshot import Snapshot

_BAG_BYTES = 2_000_000_000

_opened: dict[str, Work] = {}  # the latest, as opening reads a whole file and may load a network


@dataclass(frozen=True)
class Plan:
    """What `begin` found: the name of the segments if there are any, and the parts to share out."""

    memory: int = 700_000_000
    key: str | None = None
    parts: tuple[int, ...] = ()
    resumed: int = 0  # frames that an earlier run had written


@dataclass(frozen=True)
class Step:
    job: Job
    ticket: str  # the same for all steps of one run of the job
    kind: Literal["begin", "fill", "mend", "finish"]
    part: int = 0
    plan: Plan = Plan()
    inputs: Snapshot = field(default_factory=Snapshot)  # for the step that publishes
    program: str = field(default_factory=program_key)

    @property
    def runs_network(self) -> bool:
        options = self.job.options
        if self.kind == "begin" and any(map(options.get, ("clicks", "tracks", "keep_clicks"))):
            return True
        return bool(options.get("engine", "recall") != "recall")


@dataclass(frozen=True)
class Answer:
    result: Plan | Report | None = None
    error: str | None = None
    crashed: bool = False
    warnings: tuple[str, ...] = ()


def take(step: Step, threads: int) -> Answer:
    cv2.setNumThreads(threads)
    warnings: list[str] = []
    result = error = None
    try:
        with hearing_warnings(warnings.append), step.inputs.watched():
            result = _take(step)
    except OutframeError as fault:
        error = str(fault)
    except MemoryError:
        error = "Out of memory. Use fewer --workers, or smaller frames."
    except Exception as fault:
        error = f"A fault in outframe, which running the job alone will trace: {fault!r}"
    return Answer(result, error, warnings=tuple(warnings))


def _take(step: Step) -> Plan | Report | None:
    started, job = time.perf_counter(), step.job
    state = State(job.outputs[0])
    if step.program != program_key():
        raise OutframeError("A worker has another outframe, or other libraries. Install the same.")
    if not state.folder.exists():
        raise OutframeError(
            f"A worker does not see {state.folder}. Keep the inputs and outputs on a file "
            "system that every machine has at the same path."
        )
    if job.command == "expand" and is_bag_name(job.output):
        return Plan(_BAG_BYTES) if step.kind == "begin" else job.run()
    if step.ticket not in _opened:
        _opened.clear()
        _opened[step.ticket] = job.open()
    work, key = _opened[step.ticket], step.plan.key
    if step.kind == "begin":
        work.check()
        if (begun := running.begin(work, state)) is None:
            return Plan(work.memory)
        parts = tuple(begun.missing() if work.can_seek else ())
        return Plan(work.memory, begun.key, parts, begun.tally().frames)
    segments = Segments(work, work.plan, state, key) if key and work.plan else None
    if step.kind == "finish":
        return running.finish(_opened.pop(step.ticket), state, segments, None, started)
    assert segments
    if step.kind == "fill":
        segments.fill(step.part, 1)
    else:
        segments.mend(step.part)
    return None
