"""How a source of masks is read: its levels, its alpha and its polarity."""

from itertools import islice
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import OpenImageIO as oiio
import pytest
from media.awkward import needs_ffmpeg, panning
from media.make_inputs import encode, save, save_folder

from outframe import InputError
from outframe.jobs.framing import expander_for
from outframe.media import Frame, open_clip, open_masks
from outframe.media.layout import Layout
from outframe.media.mattes import Tones, reading_of
from outframe.options import Framing

BLACK = np.zeros((48, 80), np.uint8)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def disc(x, radius=7, y=24):
    return cv2.circle(BLACK.copy(), (x, y), radius, 255, -1)


def soft(x):
    return cv2.GaussianBlur(disc(x), (0, 0), 2)


def opened(pictures, **options):
    """The pictures also serve as the clip."""
    folder = save_folder(f"masks{len(list(Path().iterdir()))}", pictures)
    return open_masks(open_clip(folder), folder, **options)


def assert_reads(pictures, expected, **options):
    masks = opened(pictures, **options)
    for start in (0, len(pictures) - 1):
        read = islice(masks.starting_at(start), len(pictures) - start)
        np.testing.assert_array_equal(list(read), expected[start:])


def with_residue(matte, level=1):
    matte = matte.copy()
    matte[5:40, 55:75] = level
    return matte


@pytest.mark.parametrize("drawn", [range(3), range(3, 6), range(70, 73)], ids=str)
@pytest.mark.parametrize("kind", ["grey", "alpha", "16 bits"])
def test_residue_in_a_soft_matte_is_never_an_object(drawn, kind):
    count = 6 if drawn.stop < 7 else 200
    mattes = [with_residue(soft(20) * (number in drawn)) for number in range(count)]
    expected = [matte > 0.48 * soft(20).max() for matte in mattes]
    if kind == "alpha":
        mattes = [np.dstack([panning(1, 80, 48)[0], matte]) for matte in mattes]
    assert_reads(
        [each * np.uint16(257) if kind == "16 bits" else each for each in mattes], expected
    )


def test_residue_that_passed_for_labels_is_refused_once_that_shows():
    masks = opened([with_residue(soft(20) * (number == 5)) for number in range(400)])
    with pytest.raises(InputError, match="soft matte in frame 5"):
        list(masks)


def test_speckle_around_a_hard_matte_is_left_out():
    speckle = np.random.default_rng(0).integers(0, 4, BLACK.shape, np.uint8)
    assert_reads([disc(20) | speckle, speckle], [disc(20) > 0, BLACK > 0])


def test_a_fading_object_is_cut_at_one_level():
    mattes = [(soft(20) * share).astype(np.uint8) for share in (1, 0.7, 0.2)]
    assert_reads(mattes, [matte > 0.48 * mattes[0].max() for matte in mattes])


@pytest.mark.parametrize(
    ("black", "white"),
    [(16, 235), (16, 255), (1, 255), (0, 1), (np.uint16(4096), np.uint16(60160))],
)
def test_black_and_white_need_not_be_at_the_ends_of_the_scale(black, white):
    dtype = getattr(black, "dtype", np.uint8)
    shapes = [disc(20) > 0, BLACK > 0]
    assert_reads([np.where(shape, white, black).astype(dtype) for shape in shapes], shapes)


def test_video_levels_with_soft_edges_or_blacker_bars():
    lifted = np.rint(16 + soft(20) / 255 * 219).astype(np.uint8)
    assert_reads([lifted], [lifted > 16 + 0.48 * (lifted.max() - 16)])
    barred = np.where(disc(20), 235, 16).astype(np.uint8)
    barred[:6] = 0
    assert_reads([barred, BLACK], [disc(20) > 0, BLACK > 0])


def test_each_of_many_numbered_objects_counts():
    numbers = np.arange(60, dtype=np.uint8).reshape(6, 10).repeat(4, axis=0).repeat(4, axis=1)
    numbers = np.pad(numbers, 12)
    assert_reads([numbers], [numbers > 0])


def test_a_cut_out_that_fills_a_frame_or_leaves_it_is_still_read_by_its_alpha():
    alphas = [disc(20), disc(30), BLACK + 255, BLACK]
    for colours in (panning(1, 80, 48)[0], np.dstack([BLACK] * 3)):
        assert_reads([np.dstack([colours, each]) for each in alphas], [a > 0 for a in alphas])


def test_one_transparent_frame_does_not_make_the_opaque_ones_all_mask():
    shapes = [disc(20), disc(24), disc(28), BLACK]
    alphas = [BLACK + 255, disc(24), BLACK + 255, BLACK]
    pictures = [np.dstack([shape] * 3 + [a]) for shape, a in zip(shapes, alphas, strict=True)]
    assert_reads(pictures, [shape > 0 for shape in shapes])


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("white", [1, 255])
def test_float_mattes_with_residue_overshoot_and_holes(dtype, white):
    matte = (disc(20) / 255 * white).astype(dtype)
    matte[5:40, 55:75], matte[0, :2], matte[24, 20] = 1e-4, (np.nan, -0.2), 40 * white
    layout = Layout("grey", bits=8 * matte.itemsize, floating=True)
    frame = Frame((matte,), layout)
    marked = reading_of([Tones.of(frame)], lossy=False).marked(frame)
    np.testing.assert_array_equal(marked, disc(20) > 0)


@pytest.mark.parametrize("channels", [["A"], ["person.Y"], ["R", "G", "B", "A"]], ids=str)
def test_a_compositors_mattes_with_residue(channels):
    Path("exr").mkdir()
    mattes = [with_residue(soft(20)) / 255, with_residue(BLACK) / 255]
    for number, matte in enumerate(mattes):
        spec = oiio.ImageSpec(80, 48, len(channels), "float")
        spec.channelnames = channels
        picture = oiio.ImageBuf(spec)
        picture.set_pixels(picture.roi, np.dstack([matte] * len(channels)))
        assert picture.write(f"exr/m.{number}.exr")
    masks = list(open_masks(open_clip("exr"), "exr"))
    np.testing.assert_array_equal(masks, [each > 0.48 * mattes[0].max() for each in mattes])


@needs_ffmpeg
@pytest.mark.parametrize("level", [255, 90])
def test_a_long_source_is_only_sampled(level):
    pictures = np.stack([np.dstack([disc(20 + n % 40) // 255 * level] * 3) for n in range(400)])
    for source in map(open_clip, (encode("masks.mp4", pictures), save_folder("masks", pictures))):
        with patch.object(Frame, "__init__", autospec=True, side_effect=Frame.__init__) as made:
            open_masks(source, source.path)
        assert 0 < made.call_count < 200


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("kind", ["grey", "alpha", "labels", "video levels", "at the edge"])
def test_an_inverted_mask_is_refused_unless_told_which_way_it_is_meant(count, kind):
    y = 44 if kind == "at the edge" else 24
    islands = [disc(20 + 6 * number, 9, y) * (number < 2) > 0 for number in range(count)]
    black, white = {"labels": (0, 1), "video levels": (16, 235)}.get(kind, (0, 255))
    pictures = [np.where(island, black, white).astype(np.uint8) for island in islands]
    if kind == "alpha":
        pictures = [np.dstack([BLACK] * 3 + [each]) for each in pictures]
    with pytest.raises(InputError, match=r"looks inverted.*--invert.*--no-invert"):
        opened(pictures)
    assert_reads(pictures, islands, invert=True)
    assert_reads(pictures, [~island for island in islands], invert=False)


def test_large_masks_that_are_ordinary_pass():
    bonnet = BLACK.copy()
    bonnet[15:] = 255
    passing = [disc(20), disc(30), 255 - disc(40), disc(50), disc(60)]  # right before the lens
    for pictures in ([bonnet], [255 - disc(40, 22)], passing):
        assert_reads(pictures, [each > 0 for each in pictures])


def test_expand_takes_a_small_image_circle_but_not_an_inverted_blind_spot():
    clip = open_clip(save("in.png", panning(1, 80, 48)[0]))

    def hole(picture, **options):
        framing = Framing(mask=save("mask.png", picture), **options)
        return expander_for(clip, framing, None).hole

    assert hole(255 - disc(40, 13)).sum() == (disc(40, 13) == 0).sum()
    with pytest.raises(InputError, match="looks inverted"):
        hole(255 - disc(20))
    assert hole(255 - disc(20), invert=True).sum() == (disc(20) > 0).sum()


def test_an_empty_source_is_warned_of(caplog):
    for pictures, invert in (([BLACK + 16] * 2, None), ([BLACK + 255], True)):
        caplog.clear()
        assert_reads(pictures, [BLACK > 0] * len(pictures), invert=invert)
        assert "Nothing is masked" in caplog.text
