import os
import signal
from pathlib import Path

import cv2
import numpy as np
import pytest
from cli.commands import outframe
from hypothesis import given
from hypothesis import strategies as st
from media import awkward
from media.make_inputs import ffmpeg, save, save_folder
from pictures import texture

from outframe import InputError, Origin, inpaint
from outframe.engines.recall import Recall
from outframe.media import open_clip, write_video
from outframe.options.values import parse_references

FRAMES = awkward.panning(6, 160, 96)
BOX, HOLE = "50,40,30,20", np.s_[40:60, 50:80]
MASK = np.zeros((96, 160), bool)
MASK[HOLE] = True


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("in.mp4", FRAMES, rate=25)
    save_folder("frames", FRAMES)
    save("mask.png", MASK * np.uint8(255))
    save_folder("masks", [MASK * np.uint8(255)] * 5)
    save("plate.png", FRAMES[0])
    save("small.png", FRAMES[0, ::2, ::2])
    save("cutout.png", np.dstack([FRAMES[0], MASK * np.uint8(255)]))
    return sorted(Path().iterdir())


def run(*arguments):
    result = outframe("inpaint", *arguments)
    assert (result.status, result.err) == (0, "")


def read(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def images(path):
    return np.stack([frame.rgb() for frame in open_clip(path).frames()])


def test_output_and_maps_are_the_librarys(inputs):
    run("frames", "-o", "out", "--mask", "mask.png", "--maps", "maps")
    for index, view in enumerate(inpaint(FRAMES, MASK)):
        stem = f"{index + 1:04d}"
        np.testing.assert_array_equal(read(f"out/{stem}.png")[..., ::-1], view.image)
        for kind, suffix in (("origin", "png"), ("age", "png"), ("confidence", "tif")):
            saved = read(f"maps/{kind}/{stem}.{suffix}")
            np.testing.assert_array_equal(saved, getattr(view, kind), strict=True)


def test_boxes_fill_their_own_frames_and_no_more(inputs):
    boxes = "--box", f"{BOX}@1-3", "--box", "140,0,20,10@3-"
    run("frames", "-o", "out", *boxes, "--grow", 0, "--maps", "maps")
    expected = np.zeros(FRAMES.shape[:3], bool)
    expected[1:4], expected[3:, :10, 140:] = MASK, True
    origins = np.stack([read(file) for file in sorted(Path("maps/origin").iterdir())])
    np.testing.assert_array_equal(origins != Origin.SEEN, expected)
    np.testing.assert_array_equal(images("out")[~expected], FRAMES[~expected])


@pytest.mark.parametrize("output", ["out.mkv", "out.mp4"])
def test_lossless_keeps_every_sample_outside_the_grown_mask(inputs, output):
    run("in.mp4", "-o", output, "--box", BOX, "--grow", 3, "--lossless")
    for old, new in zip(open_clip("in.mp4").frames(), open_clip(output).frames(), strict=True):
        changed = np.not_equal(old.with_full_chroma().planes, new.with_full_chroma().planes).any(0)
        assert changed.sum() == changed[37:63, 47:83].sum() > changed[HOLE].sum()


def test_a_layer_over_the_input_is_the_result(inputs):
    run("frames", "-o", "out", "--box", BOX)
    run("frames", "-o", "layer", "--box", BOX, "--layer")
    layers = np.stack([read(file) for file in sorted(Path("layer").iterdir())])
    matte = layers[..., 3:] == 255
    assert matte[:, MASK].all()
    assert not np.where(matte, 0, layers).any()
    np.testing.assert_array_equal(np.where(matte, layers[..., 2::-1], FRAMES), images("out"))


@awkward.needs_ffmpeg
@pytest.mark.parametrize("suffix", ["tif", "exr"])
def test_float_sequences_keep_their_names_and_bright_values(inputs, suffix):
    frames = np.float32(FRAMES) / 16
    Path("shot").mkdir()
    if suffix == "exr":
        planes = frames[..., [1, 2, 0]].transpose(0, 3, 1, 2).tobytes()
        options = "-f rawvideo -pix_fmt gbrpf32le -s 160x96 -i - -start_number 1001 shot/a.%d.exr"
        ffmpeg(*options.split(), stdin=planes)
    else:
        for number, frame in enumerate(frames, start=1001):
            cv2.imwrite(f"shot/a.{number}.tif", frame[..., ::-1], [cv2.IMWRITE_TIFF_COMPRESSION, 1])
    run("shot", "-o", "out", "--box", BOX, "--grow", 0)
    assert sorted(Path("out").iterdir()) == [Path(f"out/a.{n}.{suffix}") for n in range(1001, 1007)]
    result = images("out")
    np.testing.assert_array_equal(result[:, ~MASK], frames[:, ~MASK])
    assert result[:, MASK].mean() == pytest.approx(frames[:, MASK].mean(), rel=0.15)


@pytest.mark.parametrize(("frame_type", "plate_type"), [("u1", "u1"), ("u1", "u2"), ("u2", "u1")])
def test_a_reference_of_any_depth_reaches_every_frame(inputs, frame_type, plate_type):
    def deepened(image, kind):
        return image[..., ::-1].astype(kind) * (np.iinfo(kind).max // 255)

    wall = texture(96, 160)
    Path("still").mkdir()
    for index in range(4):
        cv2.imwrite(f"still/{index}.png", deepened(wall * ~MASK[..., None], frame_type))
    cv2.imwrite("clean.png", deepened(wall, plate_type))
    run("still", "-o", "out", "--box", BOX, "--reference", "2=clean.png")
    result = images("out") / (np.iinfo(frame_type).max // 255)
    assert np.abs(result - wall)[:, MASK].mean(axis=(1, 2)).max() < 2


def test_a_reference_says_which_file_it_stands_for_where_the_numbers_differ(inputs):
    result = outframe("inpaint", "frames", "-o", "out", "--box", BOX, "--reference", "1=plate.png")
    assert result.status == 0
    assert "plate.png stands for 0002.png" in result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o out.mp4", "Add --mask, --box"),
        ("-o out.mp4 --box 1,2,3", "not a box"),
        ("-o out.mp4 --box 0,0,160,96", "hides every pixel"),
        ("-o out.mp4 --mask masks", "5 masks"),
        ("-o out.mp4 --mask mask.png --grow -1", "Cannot grow"),
        ("-o out.mp4 --mask mask.png --layer", "transparency"),
        ("-o out.mp4 --mask mask.png --engine magic", "magic"),
        ("-o out.mp4 --mask mask.png --reference 6=plate.png", "has 6 frames"),
        ("-o out.mp4 --mask mask.png --reference 0=none.png", "does not exist"),
        ("-o out.mp4 --mask mask.png --reference 0=small.png", "80x48"),
        ("-o out.mp4 --mask mask.png --reference 0=cutout.png", "Flatten"),
        ("-o out.mp4 --mask mask.png --reference 0=frames", "Give one picture"),
        ("-o in.mp4 --mask mask.png --overwrite", "overwrite the input"),
        ("-o plate.png/out.mp4 --mask mask.png", "Cannot write"),
    ],
)
def test_refusals_come_before_the_work(inputs, monkeypatch, arguments, message):
    monkeypatch.delattr(Recall, "fill")
    result = outframe("inpaint", "in.mp4", *arguments.split())
    assert (result.status, result.out, result.err.count("\n")) == (1, "", 1)
    assert message in result.err
    assert sorted(Path().iterdir()) == inputs


@pytest.mark.parametrize("other", ["mask.png", "plate.png"])
def test_masks_and_references_are_never_overwritten(inputs, other):
    os.link(other, "out.mp4")
    options = "--mask", "mask.png", "--reference", "0=plate.png", "--overwrite"
    assert "overwrite the input" in outframe("inpaint", "in.mp4", "-o", "out.mp4", *options).err


def test_an_interruption_leaves_the_earlier_output(inputs, monkeypatch):
    Path("out.mp4").write_text("earlier")
    monkeypatch.setattr(Recall, "fill", lambda *_: signal.raise_signal(signal.SIGINT))
    result = outframe("inpaint", "in.mp4", "-o", "out.mp4", "--box", BOX, "--overwrite")
    assert result.status == 130
    assert Path("out.mp4").read_text() == "earlier"
    assert set(Path().iterdir()) == {*inputs, Path("out.mp4")}


def test_text_in_the_alpha_channel_is_gone(inputs):
    alpha = np.full((96, 160), 200, np.uint8)
    cv2.putText(alpha[HOLE], "ab", (2, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 0, 2)
    assert alpha.min() == 0
    save_folder("rgba", [np.dstack([frame, alpha]) for frame in FRAMES])
    run("rgba", "-o", "out", "--box", BOX)
    alphas = [read(file)[..., 3] for file in Path("out").iterdir()]
    np.testing.assert_allclose(alphas, np.full((6, 96, 160), 200), atol=1)


@given(st.dictionaries(st.integers(0, 10**6), st.text("ab=@ .", min_size=1)))
def test_references_read_as_written(names):
    texts = [f"{number}={name}" for number, name in names.items()]
    assert parse_references(texts) == {number: Path(name) for number, name in names.items()}


@pytest.mark.parametrize("texts", [["a.png"], ["1="], ["-1=a.png"], ["1=a.png", "01=b.png"]])
def test_references_that_mean_nothing(texts):
    with pytest.raises(InputError):
        parse_references(texts)
