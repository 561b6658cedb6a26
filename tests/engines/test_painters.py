import sys
from types import SimpleNamespace

import numpy as np
import pytest
from pictures import psnr, texture

from outframe import InputError, Origin, OutframeError, expand, inpaint
from outframe.engines import open_engine, windows
from outframe.engines.painters import open_painter, paint

HEIGHT, WIDTH = 96, 320
WORLD = texture(HEIGHT, 480)
COLOUR = np.array([200, 120, 40])


def hole_at(where, shape=(HEIGHT, WIDTH)):
    hole = np.zeros(shape, bool)
    hole[where] = True
    return hole


def pan(count, speed):
    return [WORLD[:, n * speed : n * speed + WIDTH].copy() for n in range(count)]


class Oracle:
    """A painter that knows the truth, and finds the frame by what is left of it."""

    def __init__(self, truth):
        self.truth, self.calls = truth, []

    def __call__(self, picture, hole):
        self.calls.append((picture, hole))
        return max(self.truth, key=lambda frame: psnr(frame, picture, ~hole))


def engine_with(painter):
    return open_engine("recall", None, None, painter)


def filled(truth, masks, painter):
    frames = [np.where(m[..., None], np.uint8(255), f) for f, m in zip(truth, masks, strict=True)]
    return list(inpaint(frames, masks, engine=engine_with(painter), grow=0))


def test_a_tripod_shot_is_painted_once_however_many_windows_it_takes(monkeypatch):
    monkeypatch.setattr(windows, "_LONGEST", 16)
    truth, hole = pan(40, 0), hole_at(np.s_[30:70, 100:160])
    views = filled(truth, [hole] * 40, oracle := Oracle(truth))
    ((picture, asked),) = oracle.calls
    assert np.array_equal(asked, hole)
    assert np.array_equal(picture, truth[0] * ~hole[..., None])
    assert min(psnr(truth[0], view.image, hole) for view in views) > 40
    assert all((view.origin[hole] == Origin.INVENTED).all() for view in views)


@pytest.mark.parametrize("longest", [16, 150])
def test_paint_is_carried_through_a_pan(monkeypatch, longest):
    monkeypatch.setattr(windows, "_LONGEST", longest)
    truth = pan(30, 2)
    masks = [hole_at(np.s_[30:70, 160 - 2 * n : 220 - 2 * n]) for n in range(30)]
    views = filled(truth, masks, oracle := Oracle(truth))
    assert len(oracle.calls) == 1
    assert min(map(psnr, truth, (view.image for view in views), masks)) > 35


def test_only_what_no_frame_shows_is_painted():
    truth, hole = pan(12, 2), hole_at(np.s_[30:70, 100:160])
    views = filled(truth, [hole] * 12, oracle := Oracle(truth))
    ((_, asked),) = oracle.calls
    assert asked[30:70, 124:160].all()
    assert not asked[:, :118].any()  # the pan uncovers 22 columns
    assert min(psnr(t, view.image, hole) for t, view in zip(truth, views, strict=True)) > 33


def test_the_painter_is_spared_when_frames_show_everything():
    truth = pan(12, 4)
    filled(truth, [hole_at(np.s_[30:70, 100:116])] * 12, oracle := Oracle(truth))
    assert not oracle.calls


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(4), np.uint16(257), np.float32(1 / 255)])
def test_the_painter_gets_colour_in_the_frames_own_values(scale):
    colour, hole = pan(1, 0)[0] * scale, hole_at(np.s_[30:70, 100:160])
    frames = [np.dstack([colour, np.full_like(colour[..., 0], 100 * scale)])] * 4
    oracle = Oracle([colour])
    *_, view = inpaint(frames, hole, engine=engine_with(oracle), grow=0)
    ((picture, _),) = oracle.calls
    assert picture.dtype == colour.dtype
    assert np.array_equal(picture, colour * ~hole[..., None])
    assert psnr(frames[0] / scale, view.image / scale, hole) > 35


def test_a_painted_margin_stays_sharp():
    truth = pan(6, 0)
    engine = engine_with(Oracle(truth))
    frames = [frame[:, 80:-80] for frame in truth]
    views = expand(frames, aspect=WIDTH / HEIGHT, lookahead="all", engine=engine)
    assert min(psnr(truth[0], view.image, hole_at(np.s_[:, :80])) for view in views) > 35


def test_a_painter_is_refused_where_it_would_be_ignored():
    with pytest.raises(InputError, match="fgt engine takes no painter"):
        open_engine("fgt", None, None, print)
    with pytest.raises(InputError, match="open engine takes no painter"):
        open_engine(engine_with(None), None, None, print)
    with pytest.raises(InputError, match="not live"):
        list(expand(pan(2, 0), aspect=4, lookahead=0, engine=engine_with(print)))


@pytest.mark.parametrize(
    ("dtype", "painter", "cause"),
    [
        (np.uint8, lambda picture, hole: None, "returned NoneType"),
        (np.uint8, lambda picture, hole: picture[1:], r"shape \(95, 320, 3\)"),
        (np.uint8, lambda picture, hole: picture / 255, "float64 for a uint8"),
        (np.uint16, lambda picture, hole: np.uint8(picture), "white at 65535"),
        (np.float32, lambda picture, hole: picture + np.nan, "NaN"),
        (np.float32, lambda picture, hole: picture + 128, "white at 1"),
    ],
)
def test_a_wrong_result_is_named(dtype, painter, cause):
    with pytest.raises(InputError, match=cause):
        paint(painter, np.ones((HEIGHT, WIDTH, 3), dtype), hole_at(np.s_[:9, :9]))


def test_a_painter_may_work_in_place_and_changes_only_the_hole():
    def careless(picture, hole):
        picture[:], hole[:] = 7, True
        return picture

    image, hole = WORLD[:, :WIDTH].copy(), hole_at(np.s_[:9, :9])
    assert np.array_equal(paint(careless, image, hole), np.where(hole[..., None], 7, image))
    assert np.array_equal(image, WORLD[:, :WIDTH])


def write_model(path, *, mask="mask", shift=0):
    """LaMa's signature. It paints COLOUR or, given a shift, what lies that far to the right."""
    onnx = pytest.importorskip("onnx")
    helper = onnx.helper

    def tensor(name, channels):
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, channels, 512, 512])

    copy, spread = np.zeros((3, 3, 1, shift + 1)), np.ones((3, 1, 1, 1))
    copy[..., 0, shift] = 255 * np.eye(3) * bool(shift)
    weights = {"copy": copy, "colour": COLOUR * (not shift), "spread": spread}
    nodes = [
        helper.make_node(
            "Conv",
            ["image", "copy", "colour"],
            ["fill"],
            kernel_shape=[1, shift + 1],
            pads=[0, 0, 0, shift],
        ),
        helper.make_node("Conv", [mask, "spread"], ["where"], kernel_shape=[1, 1]),
        helper.make_node("Mul", ["fill", "where"], ["paint"]),
        helper.make_node("Conv", ["image", "white"], ["seen"], kernel_shape=[1, 1]),
        helper.make_node("Add", ["seen", "paint"], ["output"]),
    ]
    weights["white"] = 255 * np.eye(3)[..., None, None]
    constants = [onnx.numpy_helper.from_array(np.float32(v), name) for name, v in weights.items()]
    inputs = [tensor("image", 3), tensor(mask, 1)]
    graph = helper.make_graph(nodes, "painter", inputs, [tensor("output", 3)], constants)
    model = helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 13)])
    path.write_bytes(model.SerializeToString())
    return path


def test_an_onnx_file_paints_a_shot(tmp_path):
    truth, hole = pan(4, 0), hole_at(np.s_[30:70, 100:160])
    views = filled(truth, [hole] * 4, write_model(tmp_path / "lama.onnx"))
    assert np.abs(views[-1].image[40:60, 110:150] - COLOUR).max() <= 4


@pytest.mark.parametrize(
    ("dtype", "white"),
    [(np.uint8, 255), (np.uint16, 65535), (np.uint16, 1020), (np.float32, 1), (np.float32, 8)],
)
def test_small_holes_are_painted_in_place_and_at_full_size(tmp_path, dtype, white):
    picture = (np.tile(WORLD, (7, 3, 1)).clip(60, 160) * (white / 255)).astype(dtype)
    hole = hole_at(np.s_[600:640, np.r_[0:12, 300:312, 1400:1412]], picture.shape[:2])
    painted = paint(open_painter(write_model(tmp_path / "lama.onnx", shift=12)), picture, hole)
    expected = np.where(hole[..., None], np.roll(picture, -12, 1), picture)
    assert np.abs(painted - expected.astype(float)).max() < white / 500


def test_a_large_hole_is_painted_smaller_without_a_dark_rim(tmp_path):
    picture = np.full((700, 1100, 3), COLOUR, np.uint8)
    hole = hole_at(np.s_[101:603, 203:905], picture.shape[:2])
    assert np.array_equal(
        paint(open_painter(write_model(tmp_path / "a.onnx")), picture, hole), picture
    )


def test_an_unusable_file_is_named(tmp_path):
    (tmp_path / "text.onnx").write_text("version https://git-lfs")
    write_model(tmp_path / "other.onnx", mask="hole")
    causes = {"none": "Cannot read", "text": "cannot be read as", "other": "does not run"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            open_painter(tmp_path / f"{name}.onnx")(WORLD[:, :WIDTH], hole_at(np.s_[:9, :9]))


def test_a_hub_name_is_its_one_onnx_file(tmp_path, monkeypatch):
    folders = {"some/lama": tmp_path}
    hub = SimpleNamespace(__spec__=True, snapshot_download=lambda name, **_: folders[name])
    monkeypatch.setitem(sys.modules, "huggingface_hub", hub)
    with pytest.raises(InputError, match="has 0 ONNX files"):
        open_painter("some/lama")
    write_model(tmp_path / "lama.onnx")
    hole = hole_at(np.s_[:9, :9])
    assert (open_painter("some/lama")(WORLD[:, :WIDTH], hole)[hole] == COLOUR).all()
    with pytest.raises(InputError, match="cannot be downloaded"):
        open_painter("some/other")
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(OutframeError, match=r"\[painter\]"):
        open_painter("some/lama")
