from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

pytest.importorskip("rosbags")

from robots.recordings import recording

from outframe import InputError
from outframe.media import open_clip
from outframe.media.bags.images import pixels_of

DEEP = np.full((32, 48), 1234, np.uint16)


def raw_message(encoding, samples, padding=0):
    rows = np.pad(samples.reshape(len(samples), -1).view(np.uint8), ((0, 0), (0, padding)))
    return SimpleNamespace(
        encoding=encoding,
        height=samples.shape[0],
        width=samples.shape[1],
        step=rows.shape[1],
        is_bigendian=samples.dtype.byteorder == ">",
        data=rows.ravel(),
    )


@pytest.mark.parametrize(
    ("encoding", "tile", "expected"),
    [
        ("rgba8", [[[200, 100, 50, 255]]], (200, 100, 50)),
        ("bgr16", [[[50, 1000, 60000]]], (60000, 1000, 50)),
        ("mono16", [[1234]], 1234),
        ("16UC1", [[1234]], 1234),
        ("8UC4", [[[50, 100, 200, 255]]], (200, 100, 50)),
        ("YUYV", [[[81, 90], [81, 240]]], (254, 0, 0)),
        ("bayer_rggb8", [[200, 100], [100, 50]], (200, 100, 50)),
        ("bayer_bggr8", [[50, 100], [100, 200]], (200, 100, 50)),
        ("bayer_gbrg16", [[100, 50], [200, 100]], (200, 100, 50)),
        ("bayer_grbg8", [[100, 200], [50, 100]], (200, 100, 50)),
        ("yuv422", [[[90, 81], [240, 81]]], (254, 0, 0)),
        ("yuv422_yuy2", [[[81, 90], [81, 240]]], (254, 0, 0)),
    ],
)
def test_encodings_with_padded_rows_and_big_endian_samples(encoding, tile, expected):
    samples = np.tile(tile, (4, 4, 1)[: np.ndim(tile)]).astype(">u2" if "16" in encoding else "u1")
    decoded = pixels_of(raw_message(encoding, samples, padding=3), "it")
    assert decoded.shape[:2] == samples.shape[:2]
    assert np.abs(decoded.astype(int) - expected).max() <= 1


@pytest.mark.parametrize("counted", ["nowhere", "padded", "in step", "in height"])
@pytest.mark.parametrize("encoding", ["nv12", "nv21", "nv24"])
def test_semi_planar_pictures_agree_with_ffmpeg(encoding, counted):
    def plane(height, low, high):
        return np.linspace(low, high, height * 48).reshape(height, 48).astype(np.uint8)

    rows = 32 if encoding == "nv24" else 16
    luma = np.random.default_rng(0).integers(60, 200, (32, 48), np.uint8)
    u, v = (plane(rows, *ends)[:, : rows * 3 // 2] for ends in ((110, 125), (160, 145)))
    planar = np.concatenate([each.ravel() for each in (luma, u, v)])
    shape, name = ((3, 32, 48), "yuv444p") if rows == 32 else ((48, 48), "yuv420p")
    expected = av.VideoFrame.from_ndarray(planar.reshape(shape), name).to_ndarray(format="rgb24")
    chroma = np.dstack([v, u] if encoding == "nv21" else [u, v]).reshape(rows, -1)
    planes = [
        np.pad(each, ((0, 0), (0, each.shape[1] // 3 * (counted == "padded"))))
        for each in (luma, chroma)
    ]
    data = np.concatenate([each.ravel() for each in planes])
    height = len(data) // 48 if counted == "in height" else 32
    step = len(data) // 32 if counted == "in step" else planes[0].shape[1]
    message = SimpleNamespace(encoding=encoding, width=48, height=height, step=step, data=data)
    assert np.abs(pixels_of(message, "it").astype(int) - expected).max() <= 3
    message.data = data[:-7]
    with pytest.raises(InputError, match="other data than its size"):
        pixels_of(message, "it")


@pytest.mark.parametrize(
    ("description", "given"),
    [
        ("jpeg", (40, 100, 200)),
        ("rgb8; jpeg compressed bgr8", (40, 100, 200)),
        ("rgb8; jpeg compressed rgb8", (200, 100, 40)),
        ("bgr8; jpeg compressed rgb8", (200, 100, 40)),
        ("rgb8; jpeg compressed ", (200, 100, 40)),
    ],
)
def test_jpeg_is_read_in_the_order_that_image_transport_reads_it(description, given):
    data = cv2.imencode(".jpg", np.full((16, 16, 3), given, np.uint8))[1]
    decoded = pixels_of(SimpleNamespace(format=description, data=data), "it")
    assert np.abs(decoded.astype(int) - (200, 100, 40)).max() <= 2


@pytest.mark.parametrize(
    ("topic", "encoding", "is_depth"),
    [
        ("/cam/image_raw", "16UC1", True),
        ("/cam/depth/image", "mono16", True),
        ("/cam/image/compressed", "16UC1; png compressed ", True),
        ("/cam/depth/image/compressed", "png", True),
        ("/cam/image/compressedDepth", "16UC1; compressedDepth png", True),
        ("/cam/image_raw", "mono16", False),
        ("/depth_camera/ir/image", "16UC1", False),
        ("/thermal/image/compressed", "16UC1; png compressed ", False),
    ],
)
def test_depth_is_refused_and_other_deep_pictures_are_read(tmp_path, topic, encoding, is_depth):
    with recording(tmp_path / "in.bag") as bag:
        if "png" in encoding:
            bag.packed(topic, encoding, cv2.imencode(".png", DEEP)[1])
        else:
            bag.raw(topic, encoding, DEEP)
    if is_depth:
        with pytest.raises(InputError, match="is taken for depth"):
            open_clip(tmp_path / "in.bag")
    else:
        np.testing.assert_array_equal(next(open_clip(tmp_path / "in.bag").frames()).pixels, DEEP)


def test_unknown_encodings_and_short_pictures_are_refused():
    with pytest.raises(InputError, match="encoding 64FC1"):
        pixels_of(raw_message("64FC1", np.ones((4, 4))), "it")
    with pytest.raises(InputError, match="other data than its size"):
        pixels_of(raw_message("rgb8", np.ones((4, 4), np.uint8)), "it")
