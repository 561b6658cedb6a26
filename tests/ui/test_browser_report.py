"""The report of `outframe eval`, in Chromium."""

import pytest
from evaluation.footage import pan, save

from outframe.evaluation import Trial, evaluate

expect = pytest.importorskip("playwright.sync_api", reason="needs playwright").expect


@pytest.mark.usefixtures("tab")  # which closes the page
def test_the_report_compares_methods_first_and_keeps_the_picture_clear(new_page, tmp_path):
    for seed, name in enumerate(("first", "second")):
        save(tmp_path / "data" / name, pan(seed))
    trial = Trial(tmp_path / "data", ["limited", "smooth"], rates=[0.1, 0.2], size=(96, 72), grow=2)
    methods = evaluate(trial, report=tmp_path / "report.html").methods
    page = new_page((tmp_path / "report.html").as_uri())
    page.set_viewport_size({"width": 420, "height": 600})
    table = page.locator("table").first
    groups = table.locator("[scope=colgroup]").all_text_contents()
    assert groups[0] == "PSNR↑ higher is better"
    warp = 2 * groups.index("Warp error x100↓ lower is better")
    names = ["first 10%", "second 10%", "first 20%", "second 20%", "All clips"]
    rows = table.locator("tbody tr, tfoot tr")
    assert rows.locator("th").all_text_contents() == names
    by_method = ([*(it.means for it in each.videos), each.means] for each in methods.values())
    for row, *means in zip(rows.all(), *by_method, strict=True):
        texts = row.locator("td").all_text_contents()
        marked = row.locator("td").evaluate_all("all => all.map((it) => it.children.length)")
        assert texts[:2] == [f"{each['psnr']:.2f}" for each in means]
        assert marked[:2] == [0, 1]  # black is further from the truth
        assert marked[warp] == (means[0]["warp_error"] < means[1]["warp_error"])
        assert marked[warp] != marked[warp + 1]

    expect(page.locator("body")).to_contain_text(
        "stretched to 96x72 pixels. At its border, 10% and 20% of the field of view was "
        "hidden, and the hole was grown by 2 pixels. Each frame was filled from earlier frames"
    )
    lines = """cells => cells.map((cell) => {
      const range = document.createRange();
      range.selectNodeContents(cell.lastChild);
      return range.getClientRects().length;
    })"""
    assert set(page.locator("td").evaluate_all(lines)) == {1}
    assert page.evaluate("document.documentElement.scrollWidth") <= 420

    video, slider = page.locator("video").first, page.get_by_label("Frame", exact=True).first
    assert not video.evaluate("video => video.controls")
    slider.fill("3")
    expect(page.locator("output").first).to_have_text("frame 3")
    assert video.evaluate("video => video.currentTime") == pytest.approx(0.35)
    picture = video.bounding_box()
    assert slider.bounding_box()["y"] >= picture["y"] + picture["height"]
