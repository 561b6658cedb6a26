"""An editor's controls, in Python and from the command."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from cli.commands import outframe as command
from media.make_inputs import save, save_folder
from pictures import psnr, texture

import outframe
from outframe import InputError, Origin
from outframe.engines import windows
from outframe.jobs import expand_file, inpaint_file
from outframe.media import open_clip, open_masks, write_video
from outframe.media.stills import write_pixels
from outframe.options.values import parse_span

WALL = texture(96, 200) * np.uint8([0, 1, 1])  # without red, which is the subject's alone
COAT = texture(96, 200, seed=1) // np.uint8([4, 2, 2]) + np.uint8([190, 0, 0])
BOX, LOGO = "70,30,40,30", np.pad(np.ones((30, 40), bool), ((30, 36), (70, 90)))
COUNT = 16


def disc(x, radius):
    return cv2.circle(np.zeros((96, 200), np.uint8), (x, 48), radius, 1, -1) > 0


HERO = [disc(90 + n, 26) for n in range(COUNT)]
POST = [np.tile(abs(np.arange(200) - 20 - 10 * n) < 8, (96, 1)) for n in range(COUNT)]
TRUTH = [np.where(it[..., None], np.roll(COAT, n, 1), WALL) for n, it in enumerate(HERO)]
BEHIND = [it * ~(post & ~hero)[..., None] for it, post, hero in zip(TRUTH, POST, HERO, strict=True)]


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    assert command("inpaint", *line.split(), "-q") == (0, "", "")
    return np.array([frame.crop() for frame in open_clip(line.split()[2]).frames()])


def still(count=3):
    """A flat picture, with a white logo whose fill is known."""
    frames = np.full((count, 96, 200, 3), 60, np.uint8)
    frames[:, LOGO] = 255
    save_folder("in", frames)
    return frames


@pytest.mark.parametrize("longest", [150, 12])
def test_a_kept_subject_is_neither_replaced_nor_copied(longest, monkeypatch):
    monkeypatch.setattr(windows, "_LONGEST", longest)
    views = list(outframe.inpaint(BEHIND, POST, keep=HERO, grow=6))
    for view, truth, hero, post in zip(views, TRUTH, HERO, POST, strict=True):
        assert np.array_equal(view.image[hero], truth[hero])
        assert (view.origin[hero] == Origin.SEEN).all()
        assert (view.confidence[hero] == 1).all()
        assert (view.origin[post & ~hero] != Origin.SEEN).all()
        assert np.mean(view.image[post & ~hero, 0] > 40) < 0.02


def test_the_hidden_part_of_a_subject_comes_from_other_frames():
    frames = [it * ~post[..., None] for it, post in zip(TRUTH, POST, strict=True)]
    showing = [hero & ~post for hero, post in zip(HERO, POST, strict=True)]
    view = list(outframe.inpaint(frames, POST, keep=showing))[8]
    assert psnr(TRUTH[8], view.image, disc(98, 20) & POST[8]) > 28
    assert psnr(TRUTH[8], view.image, ~disc(98, 32) & POST[8]) > 28


@pytest.mark.parametrize("blur", [0.01, 2])
def test_only_the_blurred_edge_of_what_passes_in_front_is_taken_off_a_subject(blur):
    covers = np.array([cv2.GaussianBlur(np.float32(post), (0, 0), blur) for post in POST])
    frames = np.uint8(np.rint(TRUTH + ([0, 0, 255] - np.float32(TRUTH)) * covers[..., None]))
    showing = np.array(HERO) & (covers <= 0.7)
    view = list(outframe.inpaint(frames, covers > 0.7, keep=showing, grow=6))[8]
    before, after = (
        np.abs(it - np.float32(TRUTH[8]))[showing[8]] for it in (frames[8], view.image)
    )
    assert after.sum() <= 0.3 * before.sum()


def test_the_command_keeps_as_python_does():
    save_folder("in", BEHIND)
    for name, masks in ("post", POST), ("hero", HERO):
        save_folder(name, np.uint8(masks) * 255)
    expected = [view.image for view in outframe.inpaint(BEHIND, POST, keep=HERO)]
    np.testing.assert_array_equal(run("in -o out --mask post --keep hero"), expected)
    assert command(
        "inpaint", "in", "-o", "hero", "--mask=post", "--keep=hero", "--overwrite"
    ).status


def test_a_soft_keep_blends_softly():
    keep = np.zeros((96, 200), np.float32)
    keep[35:55, 80:100] = np.linspace(0, 1, 20)
    view = next(outframe.inpaint(still(), LOGO, keep=keep))
    assert np.abs(view.image[LOGO, 0] - (60 + 195 * keep[LOGO])).max() <= 2
    assert np.array_equal(view.origin[LOGO] == Origin.SEEN, keep[LOGO] == 1)


def test_a_feather_fades_outwards_with_honest_maps():
    inner = cv2.erode(LOGO.view(np.uint8), np.ones((21, 21))) > 0
    frames = [np.full((96, 200, 3), 60, np.uint8)] * 2
    hard, soft = (next(outframe.inpaint(frames, inner, grow=2, feather=it)) for it in (0, 8))
    assert (soft.origin[45, 60:80] != Origin.SEEN).tolist() == [False] * 10 + [True] * 10
    assert np.array_equal(hard.image, soft.image)
    still()
    save("inner.png", inner * np.uint8(255))
    mixed = run("in -o out --mask inner.png --grow 2 --feather 8")[0, 45, 70:80, 0]
    layer = run("in -o layer --mask inner.png --grow 2 --feather 8 --layer")[0, 45, 70:80]
    share = np.minimum((np.arange(10) + 0.5) / 8, 1)
    assert np.abs(layer[:, 3] - 255 * share).max() <= 1
    assert np.abs(mixed - (255 * (1 - share) + layer[:, 0] * share)).max() <= 1
    assert (layer[:, 0] < 100).all()


@pytest.mark.parametrize("name", ["matte.png", "matte.mp4"])
def test_a_soft_matte_is_the_layers_alpha(name):
    still()
    matte = cv2.GaussianBlur(LOGO * np.uint8(255), (0, 0), 4)
    save("matte.png", matte)
    write_video("matte.mp4", [np.dstack([matte] * 3)] * 3, rate=25)
    alpha = run(f"in -o layer --mask {name} --grow 0 --layer")[1, ..., 3]
    edge = (matte > 40) & (matte < 215)
    assert np.abs(alpha - np.float32(matte))[edge].mean() < 4
    assert not alpha[matte == 0].any()
    assert np.abs(run(f"in -o out --mask {name}") - 60.0).max() <= 1


def test_compression_does_not_soften_a_hard_mask():
    save_folder("in", TRUTH)
    write_video("hard.mp4", [np.dstack([it * np.uint8(255)] * 3) for it in HERO], rate=25)
    assert next(iter(open_masks(open_clip("in"), "hard.mp4", soft=True))).dtype == bool


def test_an_exr_layer_is_premultiplied():
    Path("in").mkdir()
    for name in "01":
        write_pixels(Path(f"in/{name}.exr"), np.full((96, 200, 3), 0.5, np.float32))
    layer = run(f"in -o layer --box {BOX} --feather 8 --layer")[0]
    assert len(np.unique(layer[45, :, 3])) == 10
    np.testing.assert_allclose(layer[..., 0], 0.5 * layer[..., 3], atol=0.01)


def test_frames_outside_the_range_are_sources_but_their_object_is_not():
    truth = np.array([np.roll(WALL, -7 * n, 1) for n in range(COUNT)])
    save_folder("in", frames := np.where(LOGO[..., None], np.uint8(255), truth))
    result = run(f"in -o out --box {BOX} --frames 7-8")
    np.testing.assert_array_equal(np.delete(result, [7, 8], 0), np.delete(frames, [7, 8], 0))
    assert min(psnr(truth[n], result[n], LOGO) for n in (7, 8)) > 35
    assert "has 16 frames" in command("inpaint", "in", "-o", "x", "--box", BOX, "--frames=16-").err


def test_a_later_part_does_not_copy_the_object_from_an_unfilled_first_frame(monkeypatch):
    monkeypatch.setattr("outframe.engines.driver._REMOVAL_PART", 10)
    monkeypatch.setattr("outframe.engines.driver._FADE", 3)
    save_folder("in", [np.where(LOGO[..., None], np.uint8(255), WALL)] * COUNT)
    assert run(f"in -o out --box {BOX} --frames 12-")[12:, ..., 0].max() < 10


def test_ranges_include_both_ends():
    assert (parse_span("3-5"), parse_span("4"), parse_span("2-").start) == (
        range(3, 6),
        range(4, 5),
        2,
    )
    assert 10**9 in parse_span("2-")


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: parse_span("5-3"), "range of frames"),
        (lambda: outframe.inpaint(TRUTH, LOGO, feather=-1), "feather"),
        (lambda: list(outframe.inpaint(TRUTH, LOGO, keep=HERO[:3])), "3 keep mattes for 16"),
        (lambda: list(outframe.inpaint(TRUTH, LOGO, keep=LOGO[1:])), "keep matte is 200x95"),
    ],
)
def test_mistakes_are_named(attempt, cause):
    with pytest.raises(InputError, match=cause):
        attempt()


def stabilised(picture, bar=0):
    """Write a shaken video of a still picture. Returns how much of each pixel that covers."""
    rng, size = np.random.default_rng(0), (200, 96 - 2 * bar)
    frames, covers = [], []
    for _ in range(10):
        warp = cv2.getRotationMatrix2D((100, 48), rng.uniform(-3, 3), 1)
        warp[:, 2] += rng.uniform(-8, 8, 2)
        cover = cv2.warpAffine(np.ones(size[::-1], np.float32), warp, size)
        frames.append(np.uint8(picture[bar : 96 - bar] * cover[..., None]))
        covers.append(cover)
    bars = (0, 0), (bar, bar), (0, 0)
    write_video("in.mp4", np.pad(frames, (*bars, (0, 0))), rate=25)
    return np.pad(covers, bars, constant_values=1)


def filled_in(folder):
    return np.array([cv2.imread(str(it), 0) > 0 for it in sorted(Path(folder, "origin").iterdir())])


@pytest.mark.parametrize("bar", [0, 10])
def test_moving_borders_are_filled_and_bars_are_not(bar):
    scene = texture(96, 200)
    covers = stabilised(scene, bar)
    result, filled = run("in.mp4 -o out --borders --maps maps"), filled_in("maps")
    assert filled[covers < 0.9].mean() > 0.995
    assert not filled[:, :bar].any()
    assert not filled[:, 32:64, 24:176].any()
    assert psnr(np.array([scene] * 10), result, covers < 0.5) > 18


@pytest.mark.parametrize("kind", ["vignette", "night", "black"])
def test_a_dark_scene_has_no_borders(kind):
    light = {
        "vignette": cv2.GaussianBlur(disc(100, 50).astype(np.float32), (0, 0), 14),
        "night": disc(30, 9) | disc(160, 14),
        "black": np.zeros((96, 200)),
    }[kind]
    frames = [np.roll(np.uint8(texture(96, 200) * light[..., None]), 3 * n, 1) for n in range(4)]
    write_video("in.mp4", frames, rate=25)
    run("in.mp4 -o out --borders --maps maps")
    assert not filled_in("maps").any()


def test_a_reference_is_carried_through_a_canvas_of_the_given_size():
    save_folder("in", [WALL[8:-8, 40:-40]] * 5)
    Path("in/0005.png").rename("in/0000.png")
    save("wide.png", WALL)
    line = "expand in -o out -q --reference 2=wide.png --size"
    assert "widened to 204x96" in command(*line.split(), "204x96").err
    assert "never scaled" in command(*line.split(), "200x70").err
    assert command(*line.split(), "200x96") == (0, "", "")
    for frame in open_clip("out").frames():
        assert psnr(WALL, frame.rgb(), np.s_[:, :40]) > 35


def test_expand_takes_a_size_and_references():
    frames, options = [WALL[8:-8, 40:-40]] * 3, {"size": (200, 96), "references": {0: WALL}}
    *_, view = outframe.expand(frames, lookahead="all", **options)
    assert psnr(WALL, view.image, view.origin == Origin.INVENTED) > 35
    assert outframe.Expander(size=(131, 81)).step(frames[0]).image.shape == (81, 131, 3)
    with pytest.raises(InputError, match="look-ahead"):
        outframe.expand(frames, **options)


def test_a_painter_reaches_every_function():
    def truthful(picture, hole):
        return WALL

    frames, middle = [WALL] * 3, [WALL[:, 40:-40]] * 3
    save_folder("in", frames)
    save_folder("middle", middle)
    wide = {"size": (200, 96), "lookahead": "all", "painter": truthful}
    inpaint_file("in", "removed", boxes=[BOX], painter=truthful)
    expand_file("middle", "widened", **wide)
    for image in (
        next(outframe.inpaint(frames, LOGO, painter=truthful)).image,
        next(outframe.expand(middle, **wide)).image,
        *(next(open_clip(it).frames()).rgb() for it in ("removed", "widened")),
    ):
        assert psnr(WALL, image, np.s_[30:60, :110]) > 35
    assert "--lookahead all" in command("expand", "in", "-o", "x", "--painter", "a.onnx").err
    assert "a.onnx" in command("inpaint", "in", "-o", "x", "--box", BOX, "--painter=a.onnx").err


def test_a_click_selects_what_is_kept(monkeypatch):
    def follow(clip, prompts, folder, **options):
        assert [str(it) for it in prompts] == ["90,48@1"]
        assert (options["mask"], options["shadow"]) == (None, False)
        save_folder(folder, np.uint8(HERO) * 255)

    monkeypatch.setattr("outframe.jobs.inpaint.follow", follow)
    save_folder("in", TRUTH)
    run(f"in -o out --box {BOX} --grow 0 --keep-click 90,48@1 --maps maps")
    np.testing.assert_array_equal(filled_in("maps"), LOGO & ~np.array(HERO))


def test_parts_join_with_a_subject_and_a_feather(monkeypatch):
    monkeypatch.setattr("outframe.engines.driver._REMOVAL_PART", 10)
    monkeypatch.setattr("outframe.engines.driver._FADE", 3)
    save_folder("in", BEHIND)
    for name, masks in ("post", POST), ("hero", HERO):
        save_folder(name, np.uint8(masks) * 255)
    expected = [view.image for view in outframe.inpaint(BEHIND, POST, keep=HERO, feather=4)]
    np.testing.assert_array_equal(run("in -o out --mask post --keep hero --feather 4"), expected)
