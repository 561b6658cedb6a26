"""A kill among the renames that publish a job's outputs."""

import shutil
from contextlib import chdir
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from cli.commands import outframe
from jobs.long import BOX, HOLE, contents, pan
from media.make_inputs import save

from outframe import InputError, OutputError
from outframe.batch import Job, run_batch
from outframe.media import write_video

OPTIONS = {"mask": "mask.png", "maps": "maps", "save_masks": "saved"}


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch, quick_engine):
    (tmp_path / "run").mkdir()
    monkeypatch.chdir(tmp_path / "run")
    write_video("in.mp4", pan(2), rate=25)
    mask = np.zeros((40, 64), np.uint8)
    mask[HOLE] = 255
    save("mask.png", mask)


def kills_of(job):
    """Run it, and return a copy of its folder from before each rename, as a kill would leave it."""
    copies, numbers, replace = [], count(), Path.replace

    def copying(source, destination):
        copies.append(shutil.copytree(".", Path(f"../killed-{next(numbers)}").resolve()))
        return replace(source, destination)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "replace", copying)
        job.run()
    return copies


def visible():
    # A copy is in another place, so what was staged in it is not known for the run's own.
    files = {path: data for path, data in contents(Path()).items() if ".partial" not in str(path)}
    return files | {path: contents(path) for path in files if path.suffix == ".mkv"}


@pytest.mark.parametrize("output", ["out", "out.mkv"])
@pytest.mark.parametrize("folders_exist", [False, True])
def test_the_same_command_completes_every_output(output, folders_exist):
    for name in ("out", "maps", "saved") * folders_exist:
        Path(name).mkdir()
    job = Job("inpaint", "in.mp4", output, OPTIONS)
    copies, expected = kills_of(job), visible()
    assert len(copies) >= (10 if folders_exist else 3)
    assert not list(Path().rglob(".outframe-*"))
    for copy in copies:
        with chdir(copy):
            job.run()
            assert visible() == expected
            with pytest.raises(OutputError, match="--overwrite"):
                job.run()


@pytest.fixture
def half_moved(monkeypatch):
    Path("out").mkdir()
    job = Job("inpaint", "in.mp4", "out", {"boxes": [BOX]})
    monkeypatch.chdir(kills_of(job)[-1])
    assert [it.name for it in Path("out").glob("*.png")] == ["frame_000000.png"]
    return job


def test_a_batch_does_not_take_it_for_done(half_moved):
    assert [run_batch([half_moved])[0].status for _ in range(2)] == ["done", "skipped"]
    assert len(list(Path("out").glob("*.png"))) == 2


def test_it_is_no_input(half_moved):
    with pytest.raises(InputError, match="out is unfinished"):
        Job("inpaint", "out", "next", {"boxes": [BOX]}).run()


def test_a_frame_that_the_user_has_retouched_since_is_kept(half_moved):
    Path("out/frame_000000.png").write_text("mine")
    result = outframe("inpaint", "in.mp4", "-o", "out", "--box", BOX)
    assert (result.status, Path("out/frame_000000.png").read_text()) == (1, "mine")


def test_an_earlier_frame_is_never_missing():
    Job("inpaint", "in.mp4", "out", {"boxes": [BOX]}).run()
    for copy in kills_of(Job("inpaint", "in.mp4", "out", {"mask": "mask.png", "overwrite": True})):
        assert len(list(copy.glob("out/*.png"))) == 2


def test_a_failure_to_move_one_output_takes_back_the_others(monkeypatch):
    def failing(source, destination):
        if destination.name == "saved":
            raise OSError(28, "No space left on device")
        return replace(source, destination)

    Path("out.mkv").write_text("earlier")
    Path("maps").mkdir()
    before, replace = contents(Path()), Path.replace
    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(OutputError, match="Cannot write saved"):
        Job("inpaint", "in.mp4", "out.mkv", OPTIONS | {"overwrite": True}).run()
    after = {it: data for it, data in contents(Path()).items() if ".resume" not in str(it)}
    assert (after, list(Path("maps").iterdir())) == (before, [])
