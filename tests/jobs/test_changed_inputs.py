"""An input that changes during a run fails it, and nothing is published."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from cli.commands import outframe
from jobs.long import BOX, HOLE, pan
from media.make_inputs import save, save_folder

from outframe import InputError
from outframe.batch import Job, run_batch
from outframe.common.progress import Stopwatch
from outframe.evaluation import Results, evaluate
from outframe.jobs import inpaint, inpaint_file
from outframe.media import snapshot, write_video

FRAMES = pan(30)


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch, short_parts, quick_engine):
    monkeypatch.chdir(tmp_path)
    write_video("in.mp4", FRAMES, rate=25)
    write_video("other.mp4", FRAMES[::-1], rate=25)
    save_folder("frames", FRAMES)
    mask = np.zeros((40, 64), np.uint8)
    mask[HOLE] = 255
    save_folder("masks", [mask] * 30)
    save("plate.png", FRAMES[0])
    Path("calib.txt").write_text("P0: 50 0 32 0 0 50 20 0 0 0 1 0\n")


def once(change, at=1):
    changes = [change]
    return lambda done, _: done >= at and changes and changes.pop()()


def grow(path):
    with Path(path).open("ab") as file:
        file.write(b"\n")


def swap_unseen(path):
    """Another file of the same size and date."""
    Path(shutil.copy2(path, "copy")).replace(path)


def names():
    return {it.name for it in Path().iterdir()}


@pytest.mark.parametrize(
    ("source", "change", "message"),
    [
        ("in.mp4", lambda: shutil.copy("other.mp4", "in.mp4"), "in.mp4 changed"),
        ("in.mp4", lambda: swap_unseen("in.mp4"), "in.mp4 changed"),
        ("in.mp4", lambda: grow("in.mp4"), "in.mp4 changed"),
        ("in.mp4", lambda: os.truncate("in.mp4", 100), "in.mp4 changed"),
        ("in.mp4", lambda: grow("masks/0002.png"), "0002.png changed"),
        ("in.mp4", lambda: grow("plate.png"), "plate.png changed"),
        ("frames", lambda: save("frames/0031.png", FRAMES[0]), "0031.png appeared"),
        ("frames", lambda: Path("frames/0030.png").unlink(), "0030.png was removed"),
    ],
)
def test_no_output_and_no_part_is_kept(source, change, message):
    before, options = names(), {"mask": "masks", "references": {0: "plate.png"}, "maps": "maps"}
    with pytest.raises(InputError, match=message):
        inpaint_file(source, "out.mp4", progress=once(change, 14), **options)
    assert names() == before


def test_a_change_while_the_input_is_opened(monkeypatch):
    def open_clip(*arguments, opening=inpaint.open_clip, **options):
        clip = opening(*arguments, **options)
        grow("in.mp4")
        return clip

    monkeypatch.setattr(inpaint, "open_clip", open_clip)
    before = names()
    with pytest.raises(InputError, match=r"in\.mp4 changed"):
        inpaint_file("in.mp4", "out.mp4", boxes=[BOX])
    assert names() == before


def test_a_stopped_run_keeps_no_part_of_a_changed_input():
    def progress(done, _):
        if done == 20:
            grow("in.mp4")
            raise KeyboardInterrupt

    before = names()
    with pytest.raises(KeyboardInterrupt):
        inpaint_file("in.mp4", "out.mp4", boxes=[BOX], progress=progress)
    assert names() == before


def test_what_leaves_the_frames_as_they_are_is_no_change():
    def meddle():
        Path("frames/0001.png").chmod(0o400)
        os.link("frames/0002.png", "backup.png")
        Path("frames/log.txt").write_text("running")
        write_video("frames/preview.mp4", FRAMES[:2], rate=25)
        assert Path("frames/preview.mp4").exists()

    assert inpaint_file("frames", "frames/out", boxes=[BOX], progress=once(meddle)).frames == 30


@pytest.mark.parametrize("output", ["out.mp4", "out.bag"])
def test_a_calibration(output):
    if output == "out.bag":
        pytest.importorskip("rosbags")
    before, job = names(), Job("expand", "in.mp4", output, {"calibration": "calib.txt"})
    with pytest.raises(InputError, match=r"calib\.txt changed"):
        job.run(once(lambda: grow("calib.txt")))
    assert names() == before


def test_between_the_steps_of_a_batch():
    before, job = names(), Job("inpaint", "in.mp4", "out.mp4", {"boxes": [BOX]})
    (outcome,) = run_batch([job], workers=1, progress=once(lambda: grow("in.mp4"), 0))
    assert (outcome.status, "in.mp4 changed" in outcome.error) == ("failed", True)
    assert names() == before


@pytest.mark.parametrize("json_path", [None, "scores.json"])
def test_scores(json_path):
    Path("truth").mkdir()
    Path("frames").rename("truth/a")
    before, progress = names(), once(lambda: grow("truth/a/0001.png"))
    with pytest.raises(InputError, match=r"0001\.png changed"):
        evaluate(Results("in.mp4", "truth"), json_path=json_path, progress=progress)
    assert names() == before


def test_a_derived_data_set(monkeypatch):
    def progress(_, done, total):
        if done.stage.title == "InnerSphere":  # when the other half is complete
            grow("in.mp4")

    monkeypatch.setattr(Stopwatch, "__call__", progress)
    result = outframe("dataset", "in.mp4", "-o", "set", "--fov", 90, "--size", "128x80")
    assert (result.status, "in.mp4 changed" in result.err) == (1, True)
    assert not Path("set").exists()


def test_training_footage(monkeypatch):
    pytest.importorskip("accelerate")
    for name in ("a", "b"):
        write_video(f"data/{name}.mp4", FRAMES, rate=25)
    monkeypatch.setattr(Stopwatch, "__call__", lambda *_: grow("data/a.mp4"))
    small = "--steps 1 --device cpu --set size=[48,48] --set model.width=2"
    result = outframe("train", "lafc", "--data", "data", "-o", "run", *small.split())
    assert (result.status, "a.mp4 changed" in result.err) == (1, True)
    assert not list(Path("run").rglob("*.safetensors"))


def test_a_folder_past_the_limit_is_refused_unread(monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_FILES", 29)
    Path("frames/0001.png").write_text("not a picture")
    result = outframe("inpaint", "frames", "-o", "out", "--box", BOX)
    assert (result.status, "limit of 29" in result.err) == (1, True)
