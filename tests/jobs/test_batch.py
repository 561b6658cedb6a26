"""Batches, on real worker processes and on a real Ray."""

import os
import runpy
import socket
import sys
import threading
from contextlib import chdir, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import psutil
import pytest
from cli.commands import outframe
from jobs.long import BOX, Stop, contents, pan, stopping_at

from outframe.batch import Job, run_batch
from outframe.jobs import inpaint_file
from outframe.media import write_video

ray_node = runpy.run_path(Path(__file__).parents[2] / "benchmarks/ray_node.py")["ray_node"]
# Ray is not imported here, as `ray_node` must come first.
needs_ray = pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")
# Filled at the start, across both cuts, and at the very end.
BOXES = [f"{BOX}@{frames}" for frames in ("0-9", "490-540", "1000-1035")]


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    """Three parts at their real length, and what a single process makes of them."""
    with chdir(folder := tmp_path_factory.mktemp("long")):
        write_video("long.mp4", pan(1036), rate=25)
        inpaint_file("long.mp4", "single.mp4", boxes=BOXES)
    return folder / "long.mp4", contents(folder / "single.mp4")


@pytest.fixture(autouse=True)
def clips(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.mp4", "b.mov"):
        write_video(f"clips/{name}", pan(4), rate=25)


def leftovers():
    return list(Path().rglob(".outframe-*"))


@contextmanager
def killing_a_worker(ancestor):
    """Kill the first descendant that is seen writing a part."""
    killed, over = [], threading.Event()

    def watch():
        while not (killed or over.wait(0.01)):
            for process in psutil.Process(ancestor).children(recursive=True):
                with suppress(psutil.Error):
                    if not killed and any("-body-" in it.path for it in process.open_files()):
                        process.kill()
                        killed.append(process)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()


def test_a_folder_with_a_bad_file_and_its_rerun():
    Path("clips/[red]bad\x1b[2J.mp4").write_text("not a video")
    Path("clips/notes.txt").write_text("not a job")
    command = "batch", "clips", "inpaint", "-o", "out", "--box", BOX, "--maps", "maps/{name}"
    first = outframe(*command, "--workers", 2)
    assert (first.status, first.out.splitlines()[-1]) == (1, "2 done, 0 skipped, 1 failed.")
    assert r"clips/[red]bad\x1b[2J.mp4 is not a video" in first.out
    assert "\x1b" not in first.out + first.err
    inpaint_file("clips/a.mp4", "alone.mp4", boxes=[BOX])
    assert contents(Path("out/a.mp4")) == contents(Path("alone.mp4"))
    assert sorted(it.name for it in Path("maps").iterdir()) == ["a", "b"]
    assert not leftovers()

    Path("clips/[red]bad\x1b[2J.mp4").unlink()
    again = outframe(*command)
    assert (again.status, again.out.splitlines()[-1]) == (0, "0 done, 2 skipped, 0 failed.")


def test_a_job_that_ends_its_worker_does_not_stop_the_rest():
    fatal = Job("expand", "clips/a.mp4", "a.mp4", {"annotator": sys.exit})
    one, other = run_batch([fatal, Job("expand", "clips/b.mov", "b.mp4")])
    assert (one.status, other.status, other.report.frames) == ("failed", "done", 4)
    assert "died 3 times" in one.error
    assert not leftovers()


def test_workers_share_a_long_video_and_a_killed_one_is_replaced(long_video, caplog):
    source, expected = long_video
    with killing_a_worker(os.getpid()):
        (outcome,) = run_batch([Job("inpaint", source, "out.mp4", {"boxes": BOXES})], workers=2)
    assert "Trying again" in caplog.text
    assert (outcome.error, outcome.report.frames) == (None, 1036)
    assert contents(Path("out.mp4")) == expected
    assert not leftovers()


def test_a_stopped_batch_is_resumed_by_the_plain_command(long_video):
    source, expected = long_video
    job, before = Job("inpaint", source, "out.mp4", {"boxes": BOXES}), psutil.Process().children()
    with pytest.raises(Stop):
        run_batch([job], workers=1, progress=stopping_at(1))
    assert not [
        it
        for it in psutil.Process().children()
        if it not in before and "spawn_main" in str(it.cmdline())
    ]
    assert job.run().resumed == 504
    assert contents(Path("out.mp4")) == expected


@needs_ray
def test_ray_gives_the_same_frames_and_retries_a_killed_worker(long_video):
    source, expected = long_video
    boxes = '"' + "\n".join(BOXES) + '"'
    Path("jobs.csv").write_text(
        f"command,input,output,box\ninpaint,{source},long.mp4,{boxes}\n"
        "expand,clips/a.mp4,wide.mp4,\nexpand,clips/none.mp4,none.mp4,\n"
    )
    with ray_node(2) as (address, node), killing_a_worker(node):
        result = outframe("batch", "jobs.csv", "--ray", address)
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            refused = outframe("batch", "jobs.csv", "--ray", "{}:{}".format(*deaf.getsockname()))
        with patch.dict(os.environ, RAY_ADDRESS="local"), patch("ray.init") as init:
            local = outframe("batch", "jobs.csv", "--ray", "auto")
    assert (init.called, "names no cluster" in local.err) == (False, True)
    assert (refused.status, "Cannot join the Ray cluster" in refused.err) == (1, True)
    assert result.out.endswith("2 done, 0 skipped, 1 failed.\n"), result
    assert (result.status, "Trying again" in result.err) == (1, True)
    assert contents(Path("long.mp4")) == expected
    assert not leftovers()
