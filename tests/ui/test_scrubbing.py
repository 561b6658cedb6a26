import numpy as np
import pytest
from media.awkward import needs_ffmpeg
from ui.clips import encode, ffmpeg, scenery

from outframe.common.errors import InputError
from outframe.media import open_clip
from outframe.media.scrubbing import Scrubber, thumbnail

pytestmark = needs_ffmpeg

H264 = "-c:v libx264 -pix_fmt yuv420p -g 8 -bf 2"
ENCODINGS = {
    "plain.mp4": H264,
    "open-gop.mp4": f"{H264} -x264-params open-gop=1:b-adapt=0",
    "variable.mkv": f"{H264} -vf setpts=N*N/100/TB+N/10/TB -fps_mode vfr",
    "late.ts": H264,
    "mpeg2.mpg": "-c:v mpeg2video -r 25 -g 6 -bf 2",
    "bare.h264": H264,
    "reordered.avi": H264,
    "intra.avi": "-c:v mjpeg",
    "deep.mp4": "-c:v libx265 -preset ultrafast -pix_fmt yuv420p10le -g 8",
    "prores.mov": "-c:v prores",
    "vp9.webm": "-deadline realtime -pix_fmt yuv420p -g 8",
    "drawn.gif": "-f gif",
}


@pytest.fixture(autouse=True)
def _keep_one_frame(monkeypatch):
    """Or these small videos would be served from memory."""
    monkeypatch.setattr("outframe.media.scrubbing._RECENT_BYTES", 0)


def check_any_order(path):
    video = open_clip(path)
    expected, scrubber = [frame.rgb() for frame in video.frames()], Scrubber(video)
    for number in np.random.default_rng(0).permutation(len(expected)).tolist():
        assert np.array_equal(scrubber.frame(number).rgb(), expected[number]), number
    with pytest.raises(InputError, match="missing"):
        scrubber.frame(len(expected))
    assert np.array_equal(scrubber.frame(0).rgb(), expected[0])


@pytest.mark.parametrize("name", ENCODINGS)
def test_frames_in_any_order_are_those_of_a_plain_pass(tmp_path, name):
    check_any_order(encode(tmp_path / name, scenery(26, (64, 48)), *ENCODINGS[name].split()))


def test_a_trimmed_and_turned_video_is_counted_as_it_is_shown(tmp_path):
    whole = encode(tmp_path / "whole.mp4", scenery(26, (64, 48)), *H264.split())
    ffmpeg(
        "-ss", 0.35, "-i", whole, "-c", "copy", "-metadata:s:v", "rotate=90", tmp_path / "cut.mp4"
    )
    assert open_clip(tmp_path / "cut.mp4").frame_count < 26
    check_any_order(tmp_path / "cut.mp4")


def test_without_time_it_gives_the_key_frame_and_goes_on_from_there(tmp_path):
    options = [*H264.split(), "-sc_threshold", 0]
    scrubber = Scrubber(open_clip(encode(tmp_path / "in.mp4", scenery(26), *options)))
    assert [scrubber.toward(19, -1)[0] for _ in range(5)] == [16, 17, 18, 19, 19]


def test_a_thumbnail_is_a_small_8_bit_picture_of_an_odd_deep_frame(tmp_path):
    frames = np.full((1, 51, 99, 3), (200, 40, 90), np.uint8)
    path = encode(tmp_path / "in.mkv", frames, "-c:v", "ffv1", "-pix_fmt", "yuv420p10le")
    small = thumbnail(next(open_clip(path).frames()), 3)
    assert (small.shape, small.dtype) == ((17, 33, 3), np.uint8)
    assert np.abs(small.astype(int) - (200, 40, 90)).max() <= 3
