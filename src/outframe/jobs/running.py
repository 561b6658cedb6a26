"""Doing a job from start to end, going on from where an earlier run stopped."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from outframe.common.errors import InputError
from outframe.common.progress import FILLING, Progress
from outframe.jobs.identity import key_of
from outframe.jobs.render import Report
from outframe.jobs.segments import Segments
from outframe.jobs.state import State
from outframe.jobs.work import Work
from outframe.media.publishing import together
from outframe.media.snapshot import Snapshot
from outframe.options import Name, Options


@contextmanager
def watching(source: Name, options: Options) -> Iterator[Snapshot]:
    """Open the inputs in this block. If one changes from now on, nothing in it is published."""
    inputs = Snapshot([Path(source), *options.inputs])
    with inputs.watched():
        yield inputs


def run(work: Work, inputs: Snapshot) -> Report:
    started, state, progress = time.perf_counter(), State(work.outputs[0]), work.options.progress
    work.check()
    with _resuming(state, work.outputs, inputs):
        return finish(work, state, begin(work, state, progress), progress, started)


@contextmanager
def _resuming(state: State, outputs: Collection[Path], inputs: Snapshot) -> Iterator[None]:
    """Hold the state. An error that leaves finished segments in it gets a note that says so."""
    try:
        with state.held(outputs, inputs), inputs.watched():
            yield
    except BaseException as error:
        if state.names() and not (state.folder / "lock").exists():
            error.add_note(
                f"Run the same command again to resume: the work so far is kept in {state.folder}"
            )
        raise


def begin(work: Work, state: State, progress: Progress | None = None) -> Segments | None:
    """Make the first pass, and drop what another job left. None if it is written at once."""
    target, clip = work.renderer.target, work.renderer.target.clip
    for path in (clip.path, *work.options.protected) if state.names() else ():
        if path.resolve().is_relative_to(state.folder):
            raise InputError(f"{path} lies in a folder that outframe removes. Copy it elsewhere.")
    target.warn()
    kept = work.first_pass(state, progress)
    is_long = work.plan and work.plan.count_in(clip.frame_count) > 1
    if work.plan is None or not (is_long or target.copied) or work.is_copy(state):
        state.clear(but=kept)
        return None
    made = [state.folder / name for name in kept]
    key = key_of(clip.files, clip.rate, target.path.name, work.plan, made, work.fingerprint())
    state.clear(but=[*kept, key])
    return Segments(work, work.plan, state, key)


def finish(
    work: Work, state: State, segments: Segments | None, progress: Progress | None, started: float
) -> Report:
    """Do what is left, write the outputs, and clear the state."""
    renderer = work.renderer
    total = renderer.target.clip.frame_count - renderer.target.copied
    done = resumed = segments.tally().frames if segments else 0

    def tick() -> None:
        nonlocal done
        done += 1
        FILLING.report(progress, min(done, total), total)

    FILLING.report(progress, done, total)
    with together(work.outputs):
        if is_copy := work.is_copy(state):
            tally = renderer.copy()
        else:
            tally = segments.join(tick) if segments else renderer.write(work.filled(state), tick)
        work.publish(state)
    report = Report(
        renderer.target.path,
        tally.frames,
        renderer.target.size,
        time.perf_counter() - started,
        tally.recalled,
        tally.invented,
        resumed=resumed,
        notes=() if is_copy else renderer.target.notes,
        restored=tally.restored,
    )
    report = work.reported(report, state)
    state.clear()
    return report
