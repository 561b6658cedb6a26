import av
import cv2
import numpy as np
import pytest

from outframe import Camera, OutputError, demo
from outframe.cameras import margins_by

FRAMES = 12
FILES = ["demo.mp4", "sensor.mp4", "sensor.yaml"]


def decode(path):
    with av.open(path) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


@pytest.fixture(autouse=True)
def short_drive(monkeypatch):
    monkeypatch.setattr(demo, "FRAMES", FRAMES)


def test_demo_shows_the_sensor_clip_widened_towards_the_truth(tmp_path):
    folder, calls = tmp_path / "new" / "demo", []
    video = demo.run_demo(folder, progress=lambda *call: calls.append(call))
    assert video == folder / "demo.mp4"
    assert sorted(path.name for path in folder.iterdir()) == FILES
    assert calls == [(done + 1, FRAMES) for done in range(FRAMES)]

    pages, frames = decode(video), decode(folder / "sensor.mp4")
    camera = Camera.load(folder / "sensor.yaml")
    assert len(pages) == len(frames) == FRAMES
    assert frames[0].shape == (camera.height, camera.width, 3)
    assert camera.field_of_view[0] == pytest.approx(75)

    margins = margins_by(camera, 0.3)
    sensor = np.s_[margins.top : -margins.bottom, margins.left : -margins.right]
    (narrow, widened), (origins, truth) = (
        [panel[34:-4, 4:-4] for panel in np.hsplit(row, 2)] for row in np.vsplit(pages[-1], 2)
    )
    for panel in (narrow, widened, truth):
        assert cv2.PSNR(panel[sensor], frames[-1]) > 30
    assert narrow[:, : margins.left - 8].mean() < 2
    stretched = cv2.copyMakeBorder(
        frames[-1], margins.top, margins.bottom, margins.left, margins.right, cv2.BORDER_REPLICATE
    )
    assert cv2.PSNR(widened, truth) > cv2.PSNR(stretched, truth) + 2
    colourfulness = np.ptp(origins, axis=2)
    assert colourfulness[sensor].mean() < 5
    assert colourfulness[:, : margins.left].mean() > 80


@pytest.mark.parametrize("name", FILES)
def test_existing_file_is_kept(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(OutputError, match=f"{name} already exists"):
        demo.run_demo(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_overwrite_replaces_only_the_demos_files(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "FRAMES", 2)
    for name in [*FILES, "notes.txt"]:
        (tmp_path / name).write_text("mine")
    assert len(decode(demo.run_demo(tmp_path, overwrite=True))) == 2
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_interruption_leaves_nothing(tmp_path):
    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        demo.run_demo(tmp_path / "demo", progress=interrupt)
    assert not list(tmp_path.iterdir())
