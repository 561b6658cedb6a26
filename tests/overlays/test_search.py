"""Finding overlays in whole videos, and removing them."""

from importlib.util import find_spec

import numpy as np
import pytest
from cli.commands import outframe
from overlays.burning import RATE, lettering, load, over, psnr, ring, save, scenery, subtitled

from outframe import InputError, Origin, OutframeError
from outframe.batch import Job, read_jobs
from outframe.jobs import inpaint_file
from outframe.media import open_clip, write_video
from outframe.overlays import find_overlays
from outframe.overlays.geometry import dilated, painted

pytestmark = pytest.mark.skipif(not find_spec("rapidocr"), reason="needs the overlays extra")

CUES = [("", 0)] * 2 + [("We left the house", 1)] * 7 + [("", 0)] * 2
CUES += [("Why so quickly", it) for it in (0.3, 0.65, 1, 1, 1, 1, 1, 0.65, 0.3)] + [("", 0)] * 2
LOGO = ring((280, 36))


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """A pan with two lines and a translucent ring: its folder, its truth and the lines' mattes."""
    truth = scenery(len(CUES))
    frames, mattes = zip(
        *(subtitled(it, *cue) for it, cue in zip(truth, CUES, strict=True)), strict=True
    )
    folder = tmp_path_factory.mktemp("film") / "frames"
    return save(folder, [over(it, LOGO / 2, 255) for it in frames]), truth, mattes


def search(frames, tmp_path, **options):
    clip = open_clip(save(tmp_path / "frames", frames), rate=RATE)
    return find_overlays(clip, tmp_path / "found", **options)


def test_each_overlay_is_found_with_its_frames_fades_and_matte(film, tmp_path):
    folder, _, mattes = film
    logo, first, second = find_overlays(open_clip(folder, rate=RATE), tmp_path)
    assert [(it.name, it.frames, it.translucent) for it in (logo, first, second)] == [
        ("L1", range(22), True),
        ("S1", range(2, 9), False),
        ("S2", range(11, 20), False),
    ]
    np.testing.assert_allclose(second.opacities, [it for _, it in CUES[11:20]], atol=0.06)
    matte = painted([], mattes[4].shape)
    matte[first.box.slices()] = first.matte(4)
    assert matte[mattes[4]].all()
    assert not matte[~dilated(mattes[4], 4)].any()
    assert not first.matte(9).any()


def test_the_command_removes_them_and_changes_nothing_else(film, tmp_path):
    folder, truth, mattes = film
    out, masks, maps = (tmp_path / it for it in ("out", "masks", "maps"))
    words = "--subtitles", "--logos", "--fps", RATE, "--save-masks", masks, "--maps", maps
    result = outframe("inpaint", folder, "-o", out, *words)
    assert result.status == 0, result.err
    assert "S1: subtitle at " in result.out
    assert "% restored" in result.out
    frames, saved = load(out), [it[..., 0] > 0 for it in load(masks)]
    for before, after, mask in zip(load(folder), frames, saved, strict=True):
        assert np.array_equal(before[~mask], after[~mask])
    assert psnr(frames, truth, LOGO > 0) > 33
    assert all(psnr(frames[n], truth[n], mattes[n]) > 28 for n in (2, 8, 11, 12, 15, 19))
    origin = load(maps / "origin")[0][..., 0]
    assert (origin[~dilated(LOGO < 1, 3)] == Origin.RESTORED).all()
    assert np.array_equal(origin != Origin.SEEN, saved[0])


def test_a_stopped_job_does_not_search_again_and_tints_only_what_is_chosen(film, tmp_path):
    (folder, _, mattes), stages = film, []

    def stop(done, _):
        if done.stage.title == "Filling":
            raise KeyboardInterrupt

    table = tmp_path / "jobs.csv"
    table.write_text(
        "command,input,output,subtitles,leave,find only,fps\n"
        f"inpaint,{folder},out,yes,s1,yes,{RATE}"
    )
    (job,) = read_jobs(table)
    with pytest.raises(KeyboardInterrupt):
        job.run(stop)
    wrong = Job("inpaint", folder, job.output, {**job.options, "leave": ["S9"]})
    with pytest.raises(InputError, match="no S9 to leave"):
        wrong.run()
    report = job.run(lambda done, _: stages.append(done.stage.title))
    assert set(stages) == {"Filling"}
    assert [it[:2] for it in report.found] == ["S2"]
    assert report.recalled == report.invented == report.restored == 0
    changed = np.not_equal(load(folder), load(tmp_path / "out")).any(3)
    assert np.flatnonzero(changed.any((1, 2))).tolist() == list(range(11, 20))
    assert changed[15][mattes[15]].all()


def with_sign(frame, centre):
    board = painted([], frame.shape)
    board[centre[1] - 15 : centre[1] + 15, centre[0] - 45 : centre[0] + 45] = True
    return over(over(frame, board * 1.0, (20, 90, 40)), lettering("BAKERY", centre), 255)


@pytest.mark.parametrize("speed", [0, 5])
def test_a_video_with_only_a_sign_comes_back_as_it_was(speed, tmp_path):
    frames = [with_sign(it, (255 - n * speed, 30)) for n, it in enumerate(scenery(10, speed))]
    source, output = tmp_path / "in.mp4", tmp_path / "out.mp4"
    write_video(source, frames, rate=RATE)
    result = outframe("inpaint", source, "-o", output, "--subtitles", "--logos")
    assert "Found no overlay" in result.out
    assert output.read_bytes() == source.read_bytes()


def test_a_sign_that_someone_walks_past_is_left_unless_it_is_pointed_at(tmp_path):
    frames = [with_sign(it, (160, 80)) for it in scenery(20, 0)]
    for number, frame in enumerate(frames[8:]):
        frame[20:, 30 * number : 30 * number + 50] = 150, 40, 40
    assert search(frames, tmp_path) == []
    clip = open_clip(tmp_path / "frames", rate=RATE)
    (found,) = find_overlays(clip, tmp_path / "again", within="100,50,120,60@0-5")
    assert found.frames == range(6)


def test_a_logo_that_jumps_is_found_in_each_place(tmp_path):
    places = [ring((40, 36))] * 9 + [ring((280, 140))] * 9
    frames = [over(*pair, (255, 120, 0)) for pair in zip(scenery(18), places, strict=True)]
    found = search(frames, tmp_path)
    assert [(it.kind, it.frames) for it in found] == [("logo", range(9)), ("logo", range(9, 18))]
    assert all(painted([it.box], LOGO.shape)[places[it.frames[0]] > 0].all() for it in found)


def test_translucent_lettering_across_a_still_scene_is_found(tmp_path):
    scenes, cover = scenery(12, speed=0), lettering("SAMPLE", (160, 80), 1.5, thickness=6)
    (found,) = search([over(it, 0.4 * cover, 255) for it in scenes], tmp_path)
    assert (found.kind, found.frames, found.translucent) == ("logo", range(12), True)
    assert painted([found.box], cover.shape)[cover > 0.5].all()


def test_a_line_ends_where_one_with_the_same_words_begins(tmp_path):
    texts = ["We left the house today"] * 7 + ["We left the river again"] * 7
    found = search([subtitled(*it)[0] for it in zip(scenery(14), texts, strict=True)], tmp_path)
    assert len(found) == 2
    assert all(found[number // 7].shows(number) for number in range(14))
    assert not found[0].shows(9)
    assert not found[1].shows(4)


def test_every_time_on_a_clock_is_covered(tmp_path):
    digits = [lettering(f"10:42:{17 + n // 8}", (260, 20), thickness=2) for n in range(24)]
    found = search([over(*pair, 255) for pair in zip(scenery(24), digits, strict=True)], tmp_path)
    assert {it.kind for it in found} == {"logo"}
    for number, ink in enumerate(digits):
        matte = painted([], ink.shape)
        for each in found:
            matte[each.box.slices()] |= each.matte(number)
        assert matte[ink > 0.3].all()


def test_without_the_extra_the_message_says_what_to_install(film, tmp_path, monkeypatch):
    monkeypatch.setattr("outframe.common.extras.find_spec", lambda name: None)
    with pytest.raises(OutframeError, match=r"pip install \"\.\[overlays\]\""):
        inpaint_file(film[0], tmp_path / "out", logos=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"boxes": ["1,1,5,5"], "find_only": True}, "Add --subtitles or --logos"),
        ({"logos": True, "within": "400,0,10,10"}, "lies outside"),
        ({"logos": True, "find_only": True, "layer": True}, "makes no fill"),
    ],
)
def test_options_that_cannot_work_are_refused(film, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        inpaint_file(film[0], tmp_path / "out", **options)


def test_a_coloured_mark_as_bright_as_the_scene_is_found(tmp_path):
    (logo,) = search([over(it, LOGO / 2, (255, 35, 35)) for it in scenery(22)], tmp_path)
    assert (logo.kind, logo.frames, logo.translucent) == ("logo", range(22), True)
    matte = painted([], LOGO.shape)
    matte[logo.box.slices()] = logo.matte(4)
    assert matte[LOGO > 0.5].all()
