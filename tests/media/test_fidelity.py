"""Samples, colours and depth on their way through reading and writing."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media.awkward import needs_ffmpeg, panning, probe, raw, shown
from media.make_inputs import BT709, X264, encode, ffmpeg, has_display_rotation, tone, yuv
from PIL import Image

from outframe import InputError, OutputError
from outframe.media import Box, Frame, Patch, open_clip, open_writer, write_video
from outframe.media.layout import Layout
from outframe.media.painting import paint

pytestmark = needs_ffmpeg
RED = (200, 40, 40)


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def rewrite(source, output, patch=None, **options):
    clip = open_clip(source)
    with open_writer(output, clip, **options) as write:
        for frame in clip.frames():
            write(frame, [patch] if patch else [])


def yuv_planes(path, width, height, steps, dtype):
    """Y, U and V of the first frame as ffmpeg decodes them, with one value for each pixel."""
    samples = np.frombuffer(raw(path, "-frames:v", "1", "-f", "rawvideo"), dtype)
    luma, chroma = samples[: width * height], samples[width * height :]
    chroma = chroma.reshape(2, -(-height // steps[1]), -1)
    chroma = chroma.repeat(steps[1], axis=1).repeat(steps[0], axis=2)[:, :height, :width]
    return np.concatenate([luma.reshape(1, height, width), chroma])


@pytest.mark.parametrize(
    ("pixel_format", "suffix", "size", "margins", "steps"),
    [
        ("yuv420p", "mkv", (64, 48), (0, 0, 0, 0), (2, 2)),
        ("yuv420p", "mkv", (65, 49), (4, 2, 6, 2), (2, 2)),
        ("yuv420p", "mp4", (64, 48), (4, 2, 6, 2), (2, 2)),
        ("yuv420p", "mp4", (64, 48), (3, 1, 5, 1), (1, 1)),
        ("yuv420p", "mp4", (65, 49), (0, 0, 0, 0), (1, 1)),
        ("yuv420p", "webm", (64, 48), (4, 2, 6, 2), (2, 2)),
        ("yuv420p10le", "mov", (64, 48), (4, 2, 6, 2), (2, 2)),
        ("yuv422p10le", "mkv", (64, 48), (4, 3, 6, 2), (2, 1)),
    ],
)
def test_lossless_output_keeps_every_unchanged_sample(pixel_format, suffix, size, margins, steps):
    (width, height), (left, top, right, bottom) = size, margins
    dtype = np.uint16 if "10" in pixel_format else np.uint8
    encode("in.mkv", noise(2, height, width, 3), "-c:v ffv1", vf=yuv(pixel_format))
    canvas = width + left + right, height + top + bottom
    changed = np.pad(
        np.zeros((height, width), bool), ((top, bottom), (left, right)), constant_values=1
    )
    changed[11:30, 15:41] = True  # odd edges, inside chroma samples
    patch = Patch(np.full((*changed.shape, 3), RED, np.uint8), changed)
    rewrite("in.mkv", f"out.{suffix}", patch, margins=margins, lossless=True)

    before = yuv_planes("in.mkv", *size, (2, 2) if "420" in pixel_format else (2, 1), dtype)
    after = yuv_planes(f"out.{suffix}", *canvas, steps, dtype)
    inside = np.s_[top : top + height, left : left + width]
    kept = ~changed[inside]
    np.testing.assert_array_equal(after[:, *inside][:, kept], before[:, kept])
    red = np.array([80, 112, 198]) * (4 if dtype == np.uint16 else 1)  # BT.709, limited range
    assert np.abs(after[0][changed].astype(int) - red[0]).max() <= 2
    assert np.abs(after[:, 20, 20] - red).max() <= 2


@pytest.mark.parametrize("matrix", ["bt709", "smpte170m", "bt2020nc"])
@pytest.mark.parametrize("levels", ["tv", "pc"])
@pytest.mark.parametrize("pixel_format", ["yuv444p", "yuv444p10le"])
def test_rgb_is_what_ffmpeg_encoded(matrix, levels, pixel_format):
    image = noise(1, 16, 16, 3)
    encode("in.mkv", image, "-c:v ffv1", vf=yuv(pixel_format, matrix=matrix, levels=levels))
    rgb = next(open_clip("in.mkv").frames()).rgb()
    error = rgb / np.iinfo(rgb.dtype).max * 255 - image[0]
    assert np.abs(error).max() <= 2
    assert abs(error.mean()) < 0.5


steps = st.sampled_from([(1, 1), (2, 1), (1, 2), (2, 2)])


def random_frame(width, height, step):
    layout = Layout("yuv", chroma_step=step, matrix=1, range=1)
    shapes = [(-(-height // down), -(-width // across)) for across, down in layout.steps]
    return Frame(tuple(noise(*shape) for shape in shapes), layout)


@st.composite
def frames_with_boxes(draw):
    width, height = draw(st.integers(1, 90)), draw(st.integers(1, 90))
    left, top = draw(st.integers(0, width - 1)), draw(st.integers(0, height - 1))
    box = Box(left, top, draw(st.integers(left + 1, width)), draw(st.integers(top + 1, height)))
    return random_frame(width, height, draw(steps)), box


@given(frames_with_boxes())
def test_a_region_equals_its_part_of_the_whole(frame_and_box):
    frame, box = frame_and_box
    difference = frame.rgb(box).astype(int) - frame.rgb()[box.slices()]
    assert np.abs(difference).max() <= 1  # OpenCV rounds the ends of rows another way


@given(frames_with_boxes())
def test_an_exact_patch_changes_all_it_covers_and_nothing_else(frame_and_box):
    frame, box = frame_and_box
    before = frame.with_full_chroma().planes
    changed = np.zeros(frame.size[::-1], bool)
    changed[box.slices()] = True
    grey = np.full((*changed.shape, 3), 128, np.uint8)[box.slices()]
    paint(frame, Patch(grey, None, box.left, box.top), exact=True)
    after = frame.with_full_chroma().planes
    for old, new in zip(before, after, strict=True):
        np.testing.assert_array_equal(new[~changed], old[~changed])
    assert (after[0][changed] == 126).all()
    interior = cv2.erode(changed.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    assert (after[1][interior] == 128).all()


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("output", ["out.mp4", "out.ts", "out"])
def test_orientation_is_applied_and_kept(degrees, mirrored, output, tmp_path):
    with av.open("in.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, {"qp": "0"}, width=64, height=48)
        stream.codec_context.pix_fmt = "yuv422p"
        stream.set_display_rotation(degrees, hflip=mirrored)
        stored = panning(1, 64, 48)[0]
        stored[:16, :32] = 230
        container.mux(stream.encode(av.VideoFrame.from_ndarray(stored)) + stream.encode(None))
    upright = np.rot90(stored, degrees // 90)[:, :: -1 if mirrored else 1]
    assert np.abs(next(open_clip("in.mp4").frames()).rgb() - upright.astype(int)).mean() < 2
    rewrite("in.mp4", output, margins=(4, 0, 0, 2))
    result = next(open_clip(tmp_path / output).frames()).rgb()
    assert np.abs(result[:-2, 4:] - upright.astype(int)).mean() < 3


def test_exif_orientation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6  # shown a quarter turn clockwise
    stored = noise(8, 16, 3)
    Image.fromarray(stored).save("in.png", exif=exif)
    np.testing.assert_array_equal(next(open_clip("in.png").frames()).rgb(), np.rot90(stored, -1))


@pytest.mark.parametrize(
    ("suffix", "dtype", "channels"),
    [("png", np.uint8, 4), ("png", np.uint16, 3), ("png", np.uint16, 1), ("tiff", np.float32, 3)],
)
def test_sequences_keep_names_and_values(suffix, dtype, channels, tmp_path):
    pixels = (noise(20, 24, channels) * {np.uint8: 1, np.uint16: 250.3}.get(dtype, 0.05)).astype(
        dtype
    )
    names = [f"shot.{number}.{suffix}" for number in (1001, 1002)]
    (tmp_path / "in").mkdir()
    for name in names:
        cv2.imwrite(f"in/{name}", pixels, [cv2.IMWRITE_TIFF_COMPRESSION, 1] * (suffix == "tiff"))
    rewrite("in", "out", Patch(np.zeros((2, 3, 3), dtype), None, 5, 6))
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == names
    pixels[6:8, 5:8, :3] = 0
    result = cv2.imread(f"out/{names[1]}", cv2.IMREAD_UNCHANGED)
    np.testing.assert_array_equal(result, pixels.squeeze(), strict=True)


@pytest.mark.parametrize("precision", ["half", "float"])
def test_exr_keeps_values_above_one(precision, tmp_path):
    planes = (noise(3, 20, 24) / 8).astype(np.float32)  # G, B, R, exact in half precision
    (tmp_path / "in").mkdir()
    options = f"-f rawvideo -pix_fmt gbrpf32le -s 24x20 -i - -format {precision} in/1001.exr"
    ffmpeg(*options.split(), stdin=planes.tobytes())
    np.testing.assert_array_equal(next(open_clip("in").frames()).rgb()[..., 0], planes[2])
    rewrite("in", "out", Patch(np.full((2, 3, 3), 40.5, np.float32)))
    planes[:, :2, :3] = 40.5
    assert raw("out/1001.exr", "-f", "rawvideo") == planes.tobytes()
    assert open_clip("out").layout.bits == {"half": 16, "float": 32}[precision]
    with pytest.raises(OutputError, match="clipping"):
        rewrite("in", "out.mp4")


@pytest.mark.parametrize(
    ("channels", "dtype", "suffix"),
    [(3, np.uint8, "mp4"), (3, np.uint8, "mkv"), (1, np.uint8, "mp4"), (3, np.uint16, "mkv")],
)
def test_lossless_video_of_pictures(channels, dtype, suffix):
    pixels = noise(21, 33, channels * np.dtype(dtype).itemsize).view(dtype)
    cv2.imwrite("in.png", pixels)
    rewrite("in.png", f"out.{suffix}", lossless=True)
    packed = "bgr24" if dtype == np.uint8 else "bgr48le"
    result = raw(f"out.{suffix}", "-pix_fmt", packed, "-f", "rawvideo")
    assert result == np.broadcast_to(pixels, (21, 33, 3)).tobytes()


@pytest.mark.parametrize("output", ["out", "out.mov", "out.mkv"])
def test_a_layer_holds_the_fill_and_its_matte(output):
    encode("in.mp4", panning(2, 64, 48))
    changed = np.zeros((48, 64), bool)
    changed[9:30, 11:40] = True
    rewrite("in.mp4", output, Patch(np.full((48, 64, 3), RED, np.uint8), changed), layer=True)
    first = "out/frame_000000.png" if output == "out" else output
    pixels = raw(first, "-frames:v", "1", "-pix_fmt", "rgba", "-f", "rawvideo")
    rgba = np.frombuffer(pixels, np.uint8).reshape(48, 64, 4).astype(int)
    assert np.abs(rgba[..., 3] - 255 * changed).max() <= 1
    assert np.abs(rgba[20, 20, :3] - RED).max() <= 3
    assert rgba[40:, :, :3].max() <= 2


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv", "webm", "gif"])
def test_write_video(suffix, tmp_path):
    frames = panning(5, 64, 48)
    buffer = np.empty_like(frames[0])

    def reusing_one_array():
        for frame in frames:
            buffer[:] = frame
            yield buffer

    path = tmp_path / f"out.{suffix}"
    write_video(path, reusing_one_array(), rate=10)
    assert np.abs(shown(path, 64, 48) - frames).mean() < 2.5
    assert Fraction(probe(path)["streams"][0]["r_frame_rate"]) == 10
    assert float(probe(path, "-show_format")["format"]["duration"]) == pytest.approx(0.5)


@pytest.mark.parametrize("frames", [[], [noise(8, 8)], [noise(8, 8, 3), noise(8, 10, 3)]])
def test_write_video_refuses_other_shapes(frames, tmp_path):
    with pytest.raises(InputError, match=r"out\.mp4"):
        write_video("out.mp4", frames, rate=10)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("output", ["out.mp4", "out.mkv"])
def test_lossless_output_keeps_the_pixel_aspect(output):
    encode("in.mkv", panning(2, 64, 48), "-c:v ffv1", vf=f"{BT709},setsar=4/3")
    rewrite("in.mkv", output, lossless=True)
    assert probe(output)["streams"][0]["sample_aspect_ratio"] == "4:3"
    assert raw(output, "-f", "rawvideo") == raw("in.mkv", "-f", "rawvideo")


@pytest.mark.parametrize("name", ["in.h264", "in.avi", "in.mkv"])
def test_streams_with_poor_times_keep_a_steady_rate(name):
    clip = open_clip(encode(name, panning(12, 64, 48), rate="30000/1001"))
    assert clip.rate == Fraction(30000, 1001)
    intervals = np.diff([float(frame.time) for frame in clip.frames()])
    np.testing.assert_allclose(intervals, 1001 / 30000, atol=0.001)


def test_joined_recordings_whose_clock_restarts(tmp_path):
    part = tmp_path / encode("part.ts", panning(24, 64, 48), f"{tone()} {X264} -c:a aac")
    (tmp_path / "in.ts").write_bytes(part.read_bytes() * 2)
    rewrite("in.ts", "out.mp4")
    video, audio = probe("out.mp4")["streams"]
    assert video["nb_frames"] == "48"
    assert float(audio["duration"]) == pytest.approx(float(video["duration"]), abs=0.1)


def test_chapters_and_title_are_kept(tmp_path):
    chapter = "[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=80\ntitle=One\n"
    (tmp_path / "tags.txt").write_text(f";FFMETADATA1\ntitle=Drive\n{chapter}")
    encode("in.mkv", panning(4, 64, 48), f"-i tags.txt -map_metadata 1 {X264}")
    rewrite("in.mkv", "out.mp4")
    found = probe("out.mp4", "-show_chapters", "-show_format")
    assert found["format"]["tags"]["title"] == "Drive"
    assert [chapter["tags"]["title"] for chapter in found["chapters"]] == ["One"]


@pytest.mark.parametrize(("size", "rotation"), [((191, 107), 0), ((191, 108), 90), ((192, 107), 0)])
def test_prores_of_an_odd_size_stays_prores(size, rotation):
    picture = cv2.resize(noise(4, 6, 3), size)
    encode("flat.mov", np.stack([picture] * 2), "-c:v prores_ks", vf=yuv("yuv422p10le"))
    turn = ["-display_rotation", str(rotation)] * has_display_rotation()
    ffmpeg(*turn, "-i", "flat.mov", "-c", "copy", "-metadata:s:v", f"rotate={rotation}", "in.mov")
    rewrite("in.mov", "out.mov")
    before, after = open_clip("in.mov"), open_clip("out.mov")
    with av.open("out.mov") as container:
        assert container.streams.video[0].codec_context.name == "prores"
    assert after.size == before.size
    assert cv2.PSNR(next(before.frames()).rgb(), next(after.frames()).rgb(), 65535) > 45
