import base64
import io
import json
import re
import subprocess
import sys
from html.parser import HTMLParser

import av
import cv2
import numpy as np
import pytest
from cli.commands import outframe
from evaluation.footage import box_mask, pan, save
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from outframe.evaluation import Results, evaluate
from outframe.media import write_video


@pytest.fixture
def clips(tmp_path):
    truth = pan()
    result = [frame ^ (box_mask()[..., None] & 8) for frame in truth]  # off by 8 in the hole
    cv2.imwrite(str(tmp_path / "mask.png"), box_mask())
    save(tmp_path / "truth", truth), save(tmp_path / "result", result)
    return truth, result


def compare(folder, *more):
    return outframe("eval", "--result", folder / "result", "--truth", folder / "truth", *more)


def test_json_has_the_means_on_top(tmp_path, clips):
    run = compare(tmp_path, "--mask", tmp_path / "mask.png", "--json", tmp_path / "s.json")
    scores = json.loads((tmp_path / "s.json").read_text())
    pairs = list(zip(*clips, strict=True))
    similarity = [structural_similarity(*pair, win_size=65, channel_axis=2) for pair in pairs]
    assert scores["psnr"] == pytest.approx(np.mean([peak_signal_noise_ratio(*p) for p in pairs]))
    assert scores["ssim"] == pytest.approx(np.mean(similarity))
    assert scores["psnr_hole"] == pytest.approx(20 * np.log10(255 / 8))
    assert scores["warp_error"] > scores["warp_error_truth"]
    assert (scores["lpips"], scores["vfid"]) == (None, None)
    assert [(row["name"], row["frames"]) for row in scores["videos"]] == [("truth", 6)]
    assert f"{scores['psnr']:.2f}" in run.out
    assert "LPIPS is unavailable" in run.out


def test_videos_pair_by_name_and_means_are_over_frames(tmp_path):
    for name, count, error in (("a", 2, 1), ("b", 6, 10)):
        save(tmp_path / "truth" / name, [frame // 2 for frame in pan(count=count)])
        save(tmp_path / "result" / name, [frame // 2 + error for frame in pan(count=count)])
    write_video(tmp_path / "truth" / "0.mp4", pan(), rate=10)  # has no result
    means = evaluate(Results(tmp_path / "result", tmp_path / "truth")).methods["result"].means
    assert means["psnr"] == pytest.approx(20 * np.log10(255) - 20 * 6 / 8)
    assert "1 true videos have no result" in compare(tmp_path).err


def test_a_video_against_itself_gives_strict_json(tmp_path):
    write_video(video := tmp_path / "a.mp4", pan(), rate=10)
    run = outframe("eval", "--result", video, "--truth", video, "--json", tmp_path / "s.json")
    scores = json.loads((tmp_path / "s.json").read_text(), parse_constant=pytest.fail)
    assert (scores["psnr"], scores["identical_frames"]) == (100, 6)
    assert "equal the truth" in run.out


@pytest.mark.parametrize(
    ("result", "masks", "message"),
    [
        (pan(count=4), None, "has 4 frames but .*truth has 6"),
        (pan(size=(48, 36)), None, "is 48x36 but .* --size 48x36"),
        (pan(), [box_mask()] * 3, "fewer masks"),
        (pan(), [box_mask()] * 7, "more masks"),
        (pan(), [box_mask((72, 96))], "another shape"),
    ],
)
def test_inputs_that_do_not_match_are_refused(tmp_path, result, masks, message):
    save(tmp_path / "truth", pan()), save(tmp_path / "result", result)
    more = ["--mask", save(tmp_path / "masks", masks)] if masks else []
    run = compare(tmp_path, "--json", tmp_path / "s.json", *more)
    assert run.status == 1
    assert re.search(message, run.err)
    assert not (tmp_path / "s.json").exists()


@pytest.mark.usefixtures("clips")
def test_files_are_kept_and_idle_options_refused(tmp_path):
    mask = tmp_path / "mask.png"
    before = mask.read_bytes()
    assert compare(tmp_path, "--json", mask).status == 1
    assert compare(tmp_path, "--mask", mask, "--json", mask, "--overwrite").status == 1
    assert mask.read_bytes() == before
    assert "only to engines" in compare(tmp_path, "--engine", "recall").err


def test_the_report_is_self_contained_and_names_stay_text(tmp_path):
    name = '<img src="x" onerror=alert(1)>[red]:smile:'
    for side, seed in (("truth", 0), ("result", 1)):
        save(tmp_path / side / name, pan(seed)), save(tmp_path / side / "b\x1b", pan(seed))
    run = compare(tmp_path, "--report", tmp_path / "r.html")
    assert "[red]:smile:" in re.sub(r"\n\s*|(\s+\d+\.\d+)+\s*", "", run.out)
    assert "\x1b" not in run.out
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((tmp_path / "r.html").read_text())
    assert name in texts
    sources = [(tag, each["src"]) for tag, each in tags if {"src", "href"} & set(each)]
    assert [tag for tag, _ in sources] == ["video", "video"]
    with av.open(io.BytesIO(base64.b64decode(sources[0][1].partition(",")[2]))) as video:
        shown = [frame.to_ndarray(format="rgb24") for frame in video.decode()]
    expected = np.hstack([pan(0)[5], pan(1)[5]])
    assert np.abs(cv2.resize(shown[5], (192, 72)) - expected.astype(int)).mean() < 12
    assert max(len(each["points"].split()) for tag, each in tags if tag == "polyline") == 6


@pytest.mark.usefixtures("clips")
def test_it_works_without_pytorch(tmp_path):
    program = "import sys; sys.modules['torch'] = None; from outframe.cli import main; main()"
    options = ["--result", "result", "--truth", "truth", "--vfid", "i3d.pt", "--json", "s.json"]
    subprocess.run([sys.executable, "-c", program, "eval", *options], cwd=tmp_path, check=True)
    scores = json.loads((tmp_path / "s.json").read_text())
    assert scores["warp_error"] > 0
    assert ".[metrics]" in scores["unavailable"]["vfid"]


def test_every_data_option_is_scored_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(("monday/drive", "tuesday/drive", "other")):
        save(tmp_path / name, pan(seed, count=2))

    def scores(*sources):
        options = "--engine limited --rate 10% --size native --json s.json --overwrite"
        assert outframe("eval", *(f"--data={it}" for it in sources), *options.split()).status == 0
        return json.loads((tmp_path / "s.json").read_text())

    sources = ["monday", "tuesday", "other", "monday/drive"]
    both, alone = scores(*sources), [scores(source) for source in sources[:3]]
    names = [row["name"] for row in both["videos"]]
    assert names == ["monday/drive 10%", "tuesday/drive 10%", "other 10%"]
    assert [row["psnr"] for row in both["videos"]] == [it["psnr"] for it in alone]
    assert (both["settings"]["data"], alone[0]["settings"]["data"]) == (sources, "monday")
