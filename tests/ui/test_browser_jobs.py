"""What a run goes through while it lasts, in Chromium."""

from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from media.awkward import needs_ffmpeg
from ui.browsing import Tab
from ui.clips import LOGO, encode, error, frames_of, scenery, with_logo
from ui.stand_ins import held_render

from outframe.ui import serving

expect = pytest.importorskip("playwright.sync_api", reason="needs playwright").expect
pytestmark = needs_ffmpeg


@pytest.fixture
def start_run(tmp_path, monkeypatch):
    """Presses Run twice in a tab. The run stays halfway until the file `gate` exists."""

    def start(tab):
        tab.open(encode(tmp_path / "logo.mp4", with_logo(scenery(16))))
        tab.brush_the_logo()
        box = tab.button("Run").bounding_box()
        tab.page.mouse.dblclick(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        expect(tab.task).to_contain_text("logo-clean.mp4 · Filling: 50%")
        tab.settle()

    monkeypatch.setattr("outframe.ui.project.render", partial(held_render, tmp_path / "gate"))
    return start


def test_a_run_outlives_a_reload_a_dropped_connection_and_changes(tab, start_run, tmp_path):
    start_run(tab)
    tab.page.reload()
    expect(tab.task).to_contain_text("Filling: 50%")
    tab.settle()
    tab.page.context.set_offline(True)
    expect(tab.page.locator("#connection")).to_contain_text("Reconnecting")
    tab.drag((40, 80), (60, 80), settle=False)
    tab.field("feather").fill("2")
    (tmp_path / "gate").touch()
    tab.page.context.set_offline(False)
    tab.settle()
    tab.wait_for_task()
    expect(tab.page.locator("#connection")).to_be_empty()
    assert len((tmp_path / "runs").read_text().splitlines()) == 1

    expect(tab.notices).to_contain_text("logo-clean.mp4 is ready, with the marks and settings")
    expect(tab.command).to_contain_text("-o logo-clean-2.mp4")
    expect(tab.command).to_contain_text("--feather 2")
    assert tab.tinted(frames_of(tmp_path / "logo.mp4")[0])[80, 40:60].all()
    tab.press("Show")
    expect(tab.note).to_have_text("logo-clean.mp4 has other marks or settings.")
    expect(tab.command).to_contain_text("-o logo-clean.mp4")
    expect(tab.command).not_to_contain_text("--feather")


def test_a_run_goes_on_when_its_tab_is_closed(tab, new_page, start_run, tmp_path):
    start_run(other := Tab(new_page(tab.page.url)))
    other.page.close()
    expect(tab.button("logo.mp4 running, 1 mark")).to_be_visible()
    (tmp_path / "gate").touch()
    tab.press("logo.mp4 1 mark, 1 result")
    result = tab.save(tab.results.get_by_role("link", name="Download"), tmp_path)
    assert error(frames_of(result)[:, *LOGO], scenery(16)[:, *LOGO]) < 30


def test_cancel_ends_a_run_that_is_not_listening(tab, start_run, tmp_path):
    start_run(tab)
    pid, folder = (tmp_path / "runs").read_text().strip().split(" ", 1)
    process = psutil.Process(int(pid))
    assert Path(folder).exists()
    tab.press("Cancel")
    expect(tab.hint).to_have_text("Cancelled.")
    expect(tab.button("Run")).to_be_enabled()
    assert not process.is_running()
    assert not Path(folder).exists()


@pytest.mark.usefixtures("tab")  # which closes the page
def test_a_page_takes_its_work_to_a_restarted_app(new_page, tmp_path, monkeypatch):
    monkeypatch.setattr("outframe.ui.processes.JobProcesses.warm_up", lambda _: None)
    source = encode(tmp_path / "logo.mp4", with_logo(scenery(3)))
    with serving() as address:
        (tab := Tab(new_page(f"{address}/"))).open(source)
        tab.brush_the_logo()
        tab.set(grow=2)
        command = tab.command.text_content()
    expect(tab.page.locator("#connection")).to_contain_text("Reconnecting")
    with serving(urlsplit(address).port):
        expect(tab.notices).to_contain_text("outframe was restarted. Your marks and settings are")
        expect(tab.command).to_have_text(command)
        assert tab.tinted(frames_of(source)[0])[LOGO].all()


def test_the_example_opens(tab, monkeypatch):
    def call(_, task, function, *arguments):  # here, where it can be made short
        return function(*arguments, task)

    monkeypatch.setattr("outframe.ui.example._FRAMES", 2)
    monkeypatch.setattr("outframe.ui.processes.JobProcesses.call", call)
    tab.press("Try the example")
    tab.wait_for_video("example.mp4")
    assert tab.seen((640, 360)).std() > 20
