import json
import shutil

import cv2
import numpy as np
import pytest
from cli.commands import outframe
from evaluation.footage import box_mask, pan, save

from outframe import InputError, View
from outframe.engines import Result
from outframe.evaluation import Trial, evaluate
from outframe.evaluation.protocols import Run
from outframe.evaluation.tables import tables_of


class Spy:
    """An engine that notes what it is given."""

    local = False

    def __init__(self):
        self.given, self.ahead = [], None

    def stream(self, canvas, lookahead):
        self.ahead = lookahead
        return self

    def push(self, frame):
        return [Result.of_view(frame, self.noted(frame.image()))]

    def flush(self):
        return []

    def fill(self, window):
        self.ahead = len(window.frames) - 1
        return [self.noted(window.frames[index].copy()) for index in window.wanted]

    def noted(self, image):
        self.given.append(image.copy())
        return View.of_seen(image)


@pytest.mark.parametrize(("protocol", "ahead"), [("live", 0), ("online", 4), ("offline", 5)])
def test_engines_never_see_the_hole(protocol, ahead):
    spy, hole, frames = Spy(), box_mask() > 0, pan()
    video = [(frame, hole) for frame in frames]
    moments = list(Run("pan", protocol, 5, None).moments({"spy": spy}, video))
    assert spy.ahead == ahead
    assert np.array_equal(spy.given, np.array(frames) * ~hole[..., None])
    assert np.array_equal([moment.truth for moment in moments], pan())


def test_the_live_protocol_reads_one_frame_at_a_time():
    read = []
    video = ((read.append(0) or frame, box_mask() > 0) for frame in pan())
    for moment in Run("pan", "live", 5, None).moments({"a": Spy(), "b": "smooth"}, video):
        assert len(read) == moment.index + 1


def test_a_moving_mask_needs_the_offline_protocol(tmp_path):
    data = save(tmp_path / "clip", pan())
    masks = save(tmp_path / "masks", [box_mask(left=60 - 8 * index) for index in range(6)])
    with pytest.raises(InputError, match="moves"):
        evaluate(Trial(data, mask=masks, size="native"))
    trial = Trial(data, ["recall", "smooth"], "offline", mask=masks, size="native")
    recall, smooth = (method.means["psnr_hole"] for method in evaluate(trial).methods.values())
    assert recall > smooth + 3


def test_each_rate_is_a_run_and_each_engine_a_column(tmp_path):
    save(tmp_path / "data" / "clip", pan(count=3))
    engines = "--engine", "smooth", "--engine", "limited"
    run = outframe("eval", "--data", tmp_path / "data", *engines, "--json", tmp_path / "s.json")
    assert run.status == 0
    scores = json.loads((tmp_path / "s.json").read_text())
    assert [row["name"] for row in scores["videos"]] == ["clip 5%", "clip 10%", "clip 20%"]
    first, second, third = (row["psnr"] for row in scores["videos"])
    assert first > second > third
    assert (
        scores["psnr"] == scores["methods"]["smooth"]["psnr"] > scores["methods"]["limited"]["psnr"]
    )
    assert scores["ms_per_frame"] > 0


def test_kitti360_ex_uses_its_masks_and_quotes_the_paper_apart(tmp_path):
    root = tmp_path / "OuterPinhole"
    (root / "JPEGImages").mkdir(parents=True)
    shutil.make_archive(root / "JPEGImages" / "v", "zip", save(tmp_path / "v", pan(count=3)))
    save(root / "test_masks" / "seq10" / "fov5" / "v", [box_mask()] * 3)
    for split in ("train", "test"):
        (root / f"{split}.json").write_text('{"v": 3}')
    trial = Trial(root, ["limited"], rates=[0.05], size="native")
    hole = next(iter(trial.cases()[0].moments)).hole
    assert np.array_equal(hole, cv2.distanceTransform(~box_mask(), cv2.DIST_L1, 3) <= 4)
    measured, quoted = tables_of(evaluate(trial))
    assert (measured.title, measured.header) == ("Measured", ["", "limited"])
    assert "not measured here" in quoted.title
    assert ["FlowLens", "20.13", "0.9314", "0.281", "0.5347"] in quoted.rows


def papers_layout(root, name, images="JPEGImages"):
    """As E2FGVI's repository has it, with zips, or ProPainter's. The mask moves."""
    frames = save(root / images / name, pan(count=3))
    if images == "JPEGImages":
        shutil.make_archive(frames, "zip", frames.parent, name)
        shutil.rmtree(frames)
    masks = [box_mask(left=60 - 8 * index) for index in range(3)]
    save(root / "test_masks" / name, masks)
    for split in ("train", "test"):
        (root / f"{split}.json").write_text(json.dumps({name: 3}))
    return masks


@pytest.mark.parametrize(
    ("folder", "name", "images", "kind", "table"),
    [
        ("davis", "bear", "JPEGImages", "DAVIS", "33.12"),
        ("youtube-vos", "0070461469", "JPEGImages_432_240", "YouTube-VOS", "33.89"),
        ("renamed", "00bd64cb00", "JPEGImages", "YouTube-VOS", "33.89"),
        ("mine", "garden", "JPEGImages", "indexed", None),
    ],
)
def test_the_papers_layout_is_scored_offline_in_its_masks(
    tmp_path, folder, name, images, kind, table
):
    masks = papers_layout(tmp_path / folder, name, images)
    trial = Trial(tmp_path / folder, ["limited"], size="native", grow=0)
    (case,) = trial.cases()
    assert np.array_equal([moment.hole for moment in case.moments], np.array(masks) > 0)
    scores = evaluate(trial)
    assert (scores.settings["kind"], scores.settings["protocol"]) == (kind, "offline")
    quoted = [row[1] for each in tables_of(scores)[1:] for row in each.rows if row[0] == "FlowLens"]
    assert quoted == ([table] if table else [])


@pytest.mark.parametrize("holes", [{"rates": [0.1]}, {"side": "outer"}])
def test_other_holes_in_the_papers_layout_quote_no_table(tmp_path, holes):
    papers_layout(tmp_path / "davis", "bear")
    trial = Trial(tmp_path / "davis", ["limited"], size="native", **holes)
    assert next(iter(trial.cases()[0].moments)).hole[0].all()
    assert not any("Quoted" in table.title for table in tables_of(evaluate(trial)))


def test_kitti_raw_is_its_left_colour_camera_and_not_kitti_360(tmp_path):
    drives = [f"2011_09_26_drive_{number:04}_sync" for number in (1, 10)]
    for drive in drives:
        for camera in (0, 2):
            save(tmp_path / drive / f"image_0{camera}" / "data", pan(camera, 2))
    trial = Trial(tmp_path, ["limited"], rates=[0.1], size="native")
    assert [case.video for case in trial.cases()] == drives
    assert np.array_equal(next(iter(trial.cases()[0].moments)).truth, pan(2, 2)[0])
    scores = evaluate(trial)
    assert scores.settings["kind"] == "KITTI raw"
    assert not any("Quoted" in table.title for table in tables_of(scores))
