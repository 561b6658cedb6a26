"""What a video keeps on its way through, what is named as lost, and damage that must be noticed.

The judge is the ffmpeg program. Whatever can be, is written both at once and in joined pieces.
"""

import gc
import os
import re
import shlex
import sys
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
import psutil
import pytest
from cli.commands import outframe
from hypothesis import given
from hypothesis import strategies as st
from jobs.long import Stop, quick_engine, short_parts, stopping_at  # noqa: F401
from media import make_inputs
from media.awkward import needs_ffmpeg, probe, raw
from PIL import Image, ImageCms

from outframe import InputError, OutputError
from outframe.jobs import inpaint_file
from outframe.media import open_clip, open_masks, open_writer
from outframe.media.live import open_sink
from outframe.media.survey import _first_fields
from outframe.media.tracks import _TAGS_KEPT
from outframe.media.writer import Target

pytestmark = needs_ffmpeg
SOURCE = "-f lavfi -i testsrc2=s=160x96:r=25"
LARGER = "-f lavfi -i testsrc2=s=320x180:r=25"
SOUND = f"{SOURCE} -f lavfi -i sine=r=44100 -pix_fmt yuv420p"
INTERLACED = "-f lavfi -i testsrc2=s=160x96:r=50 -frames:v 6 -flags +ilme+ildct"
PQ = "-color_primaries bt2020 -color_trc smpte2084 -colorspace bt2020nc"
DISPLAY = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(40000000,50)"
FADING = "format=rgba,geq=r='r(X,Y)':g='g(X,Y)':b='b(X,Y)':a='clip(3*X-20*N,0,255)'"


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ffmpeg(arguments):
    make_inputs.ffmpeg(*shlex.split(arguments))


def at_once(source, output, **options):
    clip = open_clip(source)
    with open_writer(output, clip, **options) as write:
        for frame in clip.frames():
            write(frame, [])


def in_pieces(source, output, margins=(0, 0, 0, 0), lossless=False, **options):
    clip = open_clip(source)
    target = Target.of(Path(output), clip, margins, lossless=lossless, layer=False, **options)
    target.warn()
    frames, folders = list(clip.frames()), []
    cut = min(len(frames) - 1, 4)
    for start, stop in ((0, cut), (cut, None)):
        folders.append(Path(f"{output}.{start}"))
        with target.piece(folders[-1], start) as piece, target.painting(piece) as write:
            for frame in frames[start:stop]:
                write(frame, [])
    with target.opened(False, ()) as whole:
        whole.append(folders)


both_ways = pytest.mark.parametrize("rewrite", [at_once, in_pieces])


def track(path, kind="video"):
    return next(it for it in probe(path)["streams"] if it["codec_type"] == kind)


def frames_of(path):
    return probe(path, "-select_streams", "v", "-show_frames")["frames"]


def samples(path, pixel_format, dtype=np.uint8):
    pixels = raw(path, "-pix_fmt", pixel_format, "-fps_mode", "passthrough", "-f", "rawvideo")
    return np.frombuffer(pixels, dtype).astype(int)


def error_between(one, other):
    return np.abs(samples(one, "yuv444p") - samples(other, "yuv444p")).mean()


def hdr10_of(path):
    found = probe(path, "-select_streams", "v", "-show_frames")
    places = found["streams"][0], found["frames"][-1], found["frames"][0]
    entries = {
        k: v for it in places for data in it.get("side_data_list", ()) for k, v in data.items()
    }
    names = "red_x", "green_y", "white_point_x", "min_luminance", "max_luminance", "max_content"
    return [float(Fraction(entries[name])) for name in (*names, "max_average")]


@pytest.mark.parametrize(
    ("coding", "suffix"),
    [
        *((f"dnxhd -profile:v dnxhr_{it} -pix_fmt yuv422p", "mov") for it in ("lb", "sq", "hq")),
        ("dnxhd -profile:v dnxhr_hqx -pix_fmt yuv422p10le", "mxf"),
        ("dnxhd -profile:v dnxhr_444 -pix_fmt yuv444p10le", "mov"),
        *((f"prores_ks -profile:v {it}", "mov") for it in (0, 1, 2, 3)),
        ("prores_ks -profile:v 5 -pix_fmt yuv444p10le", "mov"),
        ("prores_aw -profile:v 2", "mxf"),
        *((it, "mov") for it in ("v210", "qtrle", "png")),
    ],
)
def test_an_editing_codec_keeps_its_profile_and_labels(coding, suffix):
    labels = "-timecode 01:00:00:00 -metadata:s:v reel_name=A001C003 -metadata reel_name=A001C003"
    ffmpeg(f"{LARGER} -frames:v 3 -c:v {coding} {labels} in.{suffix}")
    in_pieces(f"in.{suffix}", f"out.{suffix}")
    before, after = track(f"in.{suffix}"), track(f"out.{suffix}")
    for key in ("codec_name", "profile", "pix_fmt", "r_frame_rate"):
        assert after.get(key) == before.get(key)
    described = str(probe(f"out.{suffix}", "-show_format"))
    assert "'reel_name': 'A001C003'" in described
    assert "'timecode': '01:00:00:00'" in described
    assert error_between(f"in.{suffix}", f"out.{suffix}") < 1


def test_dnxhd_stays_so_at_its_own_size_and_becomes_dnxhr_at_another():
    ffmpeg(
        "-f lavfi -i smptebars=s=1280x720 -frames:v 1 -c:v dnxhd -b:v 90M -pix_fmt yuv422p in.mov"
    )
    at_once("in.mov", "same.mxf")
    at_once("in.mov", "wide.mov", margins=(16, 0, 16, 0))
    assert (track("same.mxf")["profile"], track("wide.mov")["profile"]) == ("DNXHD", "DNXHR HQ")


@both_ways
@pytest.mark.parametrize("matrix", ["bt709", "bt2020nc", "smpte170m"])
def test_dnxhr_is_shown_in_the_colours_of_its_source(rewrite, matrix):
    ffmpeg(f"{LARGER} -frames:v 2 -pix_fmt yuv422p -colorspace {matrix} -qp 0 in.mp4")
    rewrite("in.mp4", "out.mov", codec="dnxhr")
    assert np.abs(samples("out.mov", "rgb24") - samples("in.mp4", "rgb24")).mean() < 3


def test_mxf_keeps_a_pixel_aspect():
    ffmpeg(f"{LARGER} -frames:v 1 -vf setsar=4/3 in.mp4")
    at_once("in.mp4", "out.mxf")
    assert track("out.mxf")["sample_aspect_ratio"] == "4:3"


def test_levels_above_white_survive_a_change_of_codec():
    ffmpeg(f"{LARGER} -frames:v 1 -vf format=yuv420p,lutyuv=y=250 -qp 0 in.mp4")
    at_once("in.mp4", "out.mov", codec="prores")
    assert np.abs(samples("out.mov", "yuv422p")[: 320 * 180] - 250).max() <= 1


@both_ways
@pytest.mark.parametrize(
    ("codec", "suffix", "name", "profile"),
    [
        ("H.265", "mp4", "hevc", "Main"),
        ("av1", "webm", "av1", "Main"),
        ("vp9", "mp4", "vp9", "Profile 0"),
        ("ffv1", "mkv", "ffv1", None),
        ("ProRes 422 LT", "mov", "prores", "LT"),
        ("dnxhr_hqx", "mov", "dnxhd", "DNXHR HQX"),
        ("h264", "mxf", "h264", "High"),
        (None, "mxf", "dnxhd", "DNXHR HQ"),
    ],
)
def test_a_chosen_codec(rewrite, codec, suffix, name, profile, capfd):
    ffmpeg(f"{LARGER} -frames:v 5 -pix_fmt yuv420p -colorspace bt709 in.mp4")
    rewrite("in.mp4", f"out.{suffix}", codec=codec)
    found = track(f"out.{suffix}")
    assert (found["codec_name"], found.get("profile")) == (name, profile)
    assert error_between("in.mp4", f"out.{suffix}") < 2
    assert not capfd.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's scheduling policies")
def test_av1_makes_no_thread_real_time_even_as_root():
    ffmpeg(f"{SOURCE} -frames:v 1 -pix_fmt yuv420p in.mp4")
    clip, usual = open_clip("in.mp4"), os.sched_getscheduler(0)
    with open_writer("out.mkv", clip, codec="av1") as write:
        assert {os.sched_getscheduler(it.id) for it in psutil.Process().threads()} == {usual}
        write(next(clip.frames()), [])


@pytest.mark.parametrize("codec", ["h264", "hevc", "av1", "vp9"])
def test_a_lower_crf_is_better_and_larger(codec):
    ffmpeg(f"{SOURCE} -frames:v 4 -pix_fmt yuv420p in.mp4")
    at_once("in.mp4", "good.mkv", codec=codec, quality=5)
    at_once("in.mp4", "poor.mkv", codec=codec, quality=45)
    assert Path("good.mkv").stat().st_size > 1.5 * Path("poor.mkv").stat().st_size
    assert error_between("in.mp4", "good.mkv") < error_between("in.mp4", "poor.mkv") / 2


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("out.mp4", "--codec h263", "no codec named 'h263'. Choose one of h264"),
        ("out.mp4", "--codec prores", "cannot hold prores. Write .mov"),
        ("out.mov", "--codec dnxhr", "smaller than 256x120"),
        ("out.mov", "--codec prores --quality 5", "prores_lt"),
        ("out.mov", "--codec prores --lossless", "never lossless"),
        ("out.mp4", "--quality 52", "from 0 (best) to 51"),
        ("out.mp4", "--quality 5 --lossless", "one of the two"),
        ("out", "--quality 0", "is a folder"),
        ("out.mxf", "", "varying frame rate"),
    ],
)
def test_what_cannot_be_coded_is_refused(output, options, message):
    ffmpeg(f"{SOURCE} -frames:v 6 -vf setpts=N*N/25/TB -fps_mode passthrough in.mp4")
    status, _, said = outframe("inpaint", "in.mp4", "-o", output, "--box=9,9,9,9", *options.split())
    assert (status, message in said) == (1, True), said
    assert [it.name for it in Path().iterdir()] == ["in.mp4"]


@pytest.mark.usefixtures("quick_engine", "short_parts")
@pytest.mark.parametrize(
    ("change", "resumed"), [({}, 24), ({"quality": 9}, 0), ({"codec": "hevc"}, 0)]
)
def test_another_codec_or_quality_starts_afresh(change, resumed):
    ffmpeg(f"{SOURCE} -frames:v 40 -pix_fmt yuv420p in.mp4")
    options = {"boxes": ["9,9,9,9"], "quality": 30}
    with pytest.raises(Stop):
        inpaint_file("in.mp4", "out.mp4", progress=stopping_at(30), **options)
    assert inpaint_file("in.mp4", "out.mp4", **options | change).resumed == resumed


def test_a_live_recording_takes_a_codec():
    with open_sink("out.mp4", (64, 64), 25, codec="hevc", quality=30) as send:
        for number in range(3):
            send(np.full((64, 64, 3), 60 * number, np.uint8), Fraction(number, 25))
    assert track("out.mp4")["codec_name"] == "hevc"
    assert np.abs(samples("out.mp4", "rgb24").reshape(3, -1).mean(axis=1) - [0, 60, 120]).max() < 3
    with (
        pytest.raises(OutputError, match="h264 or hevc"),
        open_sink("b.mov", (64, 64), 25, codec="png"),
    ):
        pass


def make_hdr10(name):
    settings = f"log-level=none:master-display={DISPLAY}:max-cll=4000,400"
    coding = f"-pix_fmt yuv420p10le {PQ} -c:v libx265 -x265-params '{settings}'"
    ffmpeg(f"{SOURCE} -frames:v 5 {coding} {name}")


@both_ways
@pytest.mark.parametrize(("codec", "suffix"), [(None, "mp4"), (None, "ts"), (None, "webm")])
def test_hdr10_metadata_is_kept(rewrite, codec, suffix, caplog):
    make_hdr10("in.mp4")
    rewrite("in.mp4", f"out.{suffix}", codec=codec)
    expected = [0.68, 0.69, 0.3127, 0.005, 4000, 4000, 400]
    assert hdr10_of(f"out.{suffix}") == pytest.approx(expected, abs=1e-4)
    assert not caplog.text


@both_ways
@pytest.mark.parametrize("coding", ["prores_ks -profile:v 1", "dnxhd -profile:v dnxhr_hqx"])
def test_hdr10_metadata_in_the_container_is_kept(rewrite, coding, caplog):
    ffmpeg(f"{LARGER} -frames:v 4 -pix_fmt yuv422p10le {PQ} -c:v {coding} plain.mov")
    # A box with MaxCLL and MaxFALL takes the place of that for square pixels.
    boxes = b"pasp\0\0\0\1\0\0\0\1", b"clli\x0f\xa0\x01\x90\0\0\0\0"
    Path("in.mov").write_bytes(Path("plain.mov").read_bytes().replace(*boxes))
    rewrite("in.mov", "out.mov", margins=(16, 0, 0, 0))
    before, after = track("in.mov"), track("out.mov")
    assert after["side_data_list"] == before["side_data_list"]
    assert after["side_data_list"][0]["max_content"] == 4000
    assert (after["width"], after["profile"]) == (336, before["profile"])
    assert after["codec_tag_string"] == before["codec_tag_string"]
    assert len(frames_of("out.mov")) == 4
    assert not caplog.text


def test_hdr10_metadata_that_is_lost_is_named(caplog):
    make_hdr10("in.mp4")
    at_once("in.mp4", "out.mov", codec="prores")
    assert "but not HDR10 metadata." in caplog.text


@both_ways
@pytest.mark.parametrize(
    ("siting", "codec"), [("center", "h264"), ("topleft", "hevc"), ("left", "ffv1")]
)
def test_chroma_siting_is_kept(rewrite, siting, codec):
    ffmpeg(f"{SOURCE} -frames:v 3 -pix_fmt yuv420p -chroma_sample_location {siting} in.mp4")
    rewrite("in.mp4", "out.mkv", codec=codec)
    assert track("out.mkv")["chroma_location"] == siting


@pytest.mark.parametrize(("rewrite", "first"), [(at_once, "tff"), (in_pieces, "bff")])
@pytest.mark.parametrize(
    ("coding", "source", "output"),
    [
        ("-pix_fmt yuv420p", "in.mp4", "out.mp4"),
        ("-c:v mpeg2video -q:v 2", "in.mpg", "out.ts"),
        ("-c:v prores_ks", "in.mov", "out.mov"),
        ("-c:v prores_ks", "in.mov", "out.mp4"),
        ("-c:v ffv1", "in.mkv", "out.mkv"),
        ("-pix_fmt yuv420p", "in.mp4", "out.mxf"),
    ],
)
def test_interlaced_frames_are_coded_as_such(rewrite, first, coding, source, output, caplog):
    ffmpeg(f"{INTERLACED} -vf interlace=scan={first} -top {int(first == 'tff')} {coding} {source}")
    rewrite(source, output)
    flags = [(it["interlaced_frame"], it["top_field_first"]) for it in frames_of(output)]
    assert flags == [(1, first == "tff")] * 6
    assert track(output)["field_order"][0] == first[0]
    assert error_between(source, output) < 3
    assert "but not" not in caplog.text


@pytest.mark.parametrize(("top", "top_first"), [(4, 1), (2, 1), (1, 0)])
def test_a_margin_leaves_each_field_its_place_in_time_and_its_colours(top, top_first):
    luma, chroma = np.full((48, 64), 128, np.uint8), np.zeros((2, 24, 32), np.uint8)
    chroma[:, ::2], chroma[:, 1::2] = 100, 160
    options = "-f rawvideo -s 64x48 -i - -vf setfield=tff -flags +ildct -top 1 -qp 0 in.mp4"
    make_inputs.ffmpeg(*options.split(), stdin=luma.tobytes() + chroma.tobytes())
    at_once("in.mp4", "out.mp4", margins=(0, top, 0, 8 - top), lossless=True)
    assert frames_of("out.mp4")[0]["top_field_first"] == top_first
    blue = next(open_clip("out.mp4").frames()).planes[1]
    rows = blue[2:26] if top == 4 else blue[top : top + 48]
    assert (rows[::2] == 100).all()
    assert (rows[1::2] == 160).all()


def test_fields_that_a_codec_cannot_code_are_named(caplog):
    ffmpeg(f"{INTERLACED} -vf interlace -pix_fmt yuv420p in.mp4")
    at_once("in.mp4", "out.webm")
    assert "but not the coding as interlaced fields." in caplog.text


@given(st.lists(st.sampled_from(["frame", "fields", "untimed"]), max_size=12), st.randoms())
def test_second_fields_are_not_counted(kinds, random):
    starts = random.sample(range(0, 100 * len(kinds), 100), len(kinds))  # in decoding order
    rest = {"frame": lambda _: [], "fields": lambda at: [at + 50], "untimed": lambda _: [None]}
    times = [it for at, kind in zip(starts, kinds, strict=True) for it in (at, *rest[kind](at))]
    assert _first_fields(times, 100) == starts


def captions_of(path):
    with av.open(path) as container:
        return [bytes(it.side_data["A53_CC"]) for it in container.decode(video=0)]


@both_ways
@pytest.mark.parametrize(("codec", "suffix"), [("h264", "mp4"), ("hevc", "ts")])
def test_closed_captions_stay_with_their_frames(rewrite, codec, suffix, caplog):
    ffmpeg(f"{SOURCE} -frames:v 8 -c:v mpeg2video plain.m2v")
    captions = [bytes([0xFC, 0xC1 + number, 0x80]) for number in range(8)]
    pictures = re.split(rb"(?=\0\0\x01\x01)", Path("plain.m2v").read_bytes())  # at each first slice
    user_data = [b"\0\0\x01\xb2GA94\x03\x41\xff" + it + b"\xff" for it in captions]
    Path("in.m2v").write_bytes(b"".join(map(bytes.__add__, pictures, [*user_data, b""])))
    rewrite("in.m2v", f"out.{suffix}", codec=codec)
    assert captions_of(f"out.{suffix}") == captions
    assert [it["key_frame"] for it in frames_of(f"out.{suffix}")].count(1) <= 2
    assert not caplog.text
    at_once("in.m2v", "out.webm")
    assert "but not closed captions." in caplog.text


def alpha_of(path):
    decoder = ["-c:v", "libvpx-vp9"] * (track(path)["codec_name"] == "vp9")
    pixels = make_inputs.ffmpeg(*decoder, "-i", path, "-pix_fmt", "rgba", "-f", "rawvideo", "-")
    return np.frombuffer(pixels, np.uint8).reshape(-1, 96, 160, 4)[..., 3].astype(int)


@both_ways
@pytest.mark.parametrize(
    ("coding", "source", "output", "codec"),
    [
        ("libvpx-vp9 -pix_fmt yuva420p", "in.webm", "out.webm", "vp9"),
        ("libvpx-vp9 -pix_fmt yuva420p", "in.webm", "out.mov", "prores"),
        ("prores_ks -pix_fmt yuva444p10le", "in.mov", "out.mov", "prores"),
        ("prores_ks -pix_fmt yuva444p10le", "in.mov", "out.mkv", "prores"),
        ("qtrle", "in.mov", "out.mov", "qtrle"),
        ("qtrle", "in.mov", "out.webm", "vp9"),
        ("png", "in.mov", "out.mov", "png"),
        ("png", "in.mov", "out.mkv", "ffv1"),
    ],
)
def test_transparency_is_kept(rewrite, coding, source, output, codec):
    ffmpeg(f'{SOURCE} -frames:v 4 -vf "{FADING}" -c:v {coding} {source}')
    rewrite(source, output)
    before, after = alpha_of(source), alpha_of(output)
    assert track(output)["codec_name"] == codec
    assert np.abs(after - before).mean() < 1
    assert (after[:, :, -16:] == 255).all()
    assert np.ptp(after) == 255


@both_ways
def test_a_gif_keeps_its_holes(rewrite):
    palette = "split[a][b];[a]palettegen[p];[b][p]paletteuse"
    ffmpeg(f'{SOURCE} -vf "trim=end_frame=4,{FADING},{palette}" in.gif')
    rewrite("in.gif", "out.gif")
    assert 0.2 < (alpha_of("in.gif") == 0).mean() < 0.5
    np.testing.assert_array_equal(alpha_of("out.gif"), alpha_of("in.gif"))


def test_transparency_that_is_lost_is_named(caplog):
    ffmpeg(f'{SOURCE} -frames:v 2 -vf "{FADING}" -c:v libvpx-vp9 -pix_fmt yuva420p in.webm')
    at_once("in.webm", "out.mp4")
    assert "but not the transparency." in caplog.text


@pytest.mark.parametrize("codec", ["libvpx-vp9", "libvpx -auto-alt-ref 0"])
def test_the_alpha_of_a_webm_is_a_mask(codec):
    square = "format=rgba,geq=r=200:g=200:b=200:a='255*between(X-8*N,16,47)*between(Y,32,63)'"
    ffmpeg(f'{SOURCE} -frames:v 6 -vf "{square}" -g 3 -c:v {codec} -pix_fmt yuva420p cut.webm')
    ffmpeg(f"{SOURCE} -frames:v 6 in.mp4")
    clip = open_clip("in.mp4")
    for number, (_, mask) in enumerate(open_masks(clip, "cut.webm").beside(clip.frames())):
        assert mask[32:64, 16 + 8 * number : 48 + 8 * number].sum() == mask.sum() == 32 * 32
    assert next(open_clip("cut.webm").frames_from(4)).planes[3][48, 30] < 50


def heard(path):
    """The sound, from the time of the first picture on."""
    delay = float(track(path, "audio")["start_time"]) - float(track(path)["start_time"])
    sound = np.frombuffer(raw(path, "-vn", "-ac", "1", "-ar", "8000", "-f", "f32le"), np.float32)
    return np.concatenate(
        [np.zeros(max(round(delay * 8000), 0)), sound[max(round(-delay * 8000), 0) :]]
    )


@both_ways
@pytest.mark.parametrize(
    ("coding", "source", "output", "codec"),
    [
        ("pcm_s16le", "in.mov", "out.ts", "aac"),
        ("pcm_alaw -ar 8000", "in.mkv", "out.mkv", "pcm_"),
        ("pcm_alaw -ar 8000", "in.mkv", "out.mp4", "aac"),
        ("aac", "in.mp4", "out.webm", "opus"),
        ("ac3 -ac 6", "in.ts", "out.webm", "opus"),
        ("libopus", "in.mkv", "out.mov", "pcm_s24le"),
        ("flac", "in.mkv", "out.ts", "aac"),
        ("mp2", "in.ts", "out.mxf", "pcm_s24le"),
        ("pcm_s16le -ar 48000", "in.mov", "out.mxf", "pcm_s16le"),
    ],
)
def test_sound_is_kept_in_step_in_any_container(rewrite, coding, source, output, codec):
    beep = "-f lavfi -i \"aevalsrc='0.5*sin(3000*t)*between(t,0.3,0.5)'\""
    ffmpeg(f"{SOURCE} {beep} -t 0.8 -pix_fmt yuv420p -c:a {coding} {source}")
    rewrite(source, output)
    found = track(output, "audio")
    assert found["codec_name"].startswith(codec)
    assert found["channels"] == track(source, "audio")["channels"]
    loud = np.flatnonzero(np.abs(heard(output)) > 0.1) / 8000
    assert (loud[0], loud[-1]) == pytest.approx((0.3, 0.5), abs=0.015)


@pytest.mark.usefixtures("quick_engine")
def test_the_summary_says_that_sound_was_converted():
    ffmpeg(f"{SOUND} -t 0.2 -c:a pcm_s16le -metadata:s:a language=fra in.mov")
    result = outframe("inpaint", "in.mov", "-o", "out.ts", "--box", "9,9,9,9")
    assert result.out.endswith(" Sound track 1 was converted from pcm_s16le to aac.\n")
    assert track("out.ts", "audio")["tags"]["language"] == "fra"


def test_sound_that_changes_its_channels_is_converted():
    for channels, start in ((2, 1), (6, 1.4)):
        ffmpeg(f"{SOUND} -t 0.4 -c:a ac3 -ac {channels} -output_ts_offset {start} {channels}.ts")
    Path("in.ts").write_bytes(Path("2.ts").read_bytes() + Path("6.ts").read_bytes())
    at_once("in.ts", "out.webm")
    assert len(heard("out.webm")) / 8000 == pytest.approx(0.8, abs=0.08)


def test_a_track_without_a_decoder_is_named_and_the_other_kept(caplog):
    ffmpeg(f"{SOUND} -map 0 -map 1 -map 1 -t 0.4 -c:a:0 aac -c:a:1 alac in.mov")
    Path("in.mov").write_bytes(Path("in.mov").read_bytes().replace(b"alac", b"apac"))
    at_once("in.mov", "out.mov")
    assert [it["codec_name"] for it in probe("out.mov")["streams"]] == ["h264", "aac"]
    assert "the sound of track 2 (in a codec that FFmpeg lacks)" in caplog.text


@pytest.mark.parametrize(
    ("options", "suffix", "named"),
    [
        ("-attach cover.bmp -metadata:s:t mimetype=image/x-any", "mkv", "attachment cover.bmp"),
        ("-attach cover.jpg -metadata:s:t mimetype=image/jpeg", "mkv", "cover picture cover.jpg"),
        ("-i cover.jpg -map 0 -map 1 -c:v:1 copy -disposition:v:1 attached_pic", "mp4", "cover"),
        ("-map 0 -map 0", "mkv", "the video of track 1 (h264)"),
        ("-metadata METADATA_BLOCK_PICTURE=c2VjcmV0", "mkv", "the cover picture"),
    ],
)
def test_no_other_picture_is_copied(options, suffix, named, caplog):
    ffmpeg(f"{SOURCE} -frames:v 1 cover.jpg -frames:v 1 cover.bmp")
    ffmpeg(f"{SOURCE}:d=0.2 {options} in.{suffix}")
    at_once(f"in.{suffix}", f"out.{suffix}")
    assert len(probe(f"out.{suffix}")["streams"]) == 1
    assert b"c2VjcmV0" not in Path(f"out.{suffix}").read_bytes()
    assert named in caplog.text


def test_fonts_and_tags_in_any_encoding_are_copied(caplog):
    Path("a.ttf").write_bytes(b"\0\1\0\0 glyphs")
    ffmpeg(
        f"{SOURCE} -t 0.1 -attach a.ttf -metadata:s:t mimetype=font/ttf -metadata title=cafX in.mkv"
    )
    Path("in.mkv").write_bytes(Path("in.mkv").read_bytes().replace(b"cafX", b"caf\xe9"))
    at_once("in.mkv", "out.mkv")
    assert b"glyphs" in Path("out.mkv").read_bytes()
    assert b"caf" in Path("out.mkv").read_bytes()
    assert not caplog.text


def test_labels_without_a_place_are_named(caplog):
    Path("tags.txt").write_text(
        ";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=80\ntitle=A\n"
    )
    labels = "-timecode 01:00:00:00 -metadata:s:v reel_name=A1"
    ffmpeg(f"{SOURCE} -i tags.txt -map_metadata 1 -t 0.2 {labels} in.mkv")
    at_once("in.mkv", "out.mov")
    ffmpeg("-i in.mkv -map_metadata:s:v -1 -map_metadata:g -1 -c copy chapters.mp4")
    at_once("chapters.mp4", "out.mp4")
    assert not caplog.text
    at_once("in.mkv", "out.ts")
    assert "but not the timecode; the reel name; the chapters." in caplog.text


@pytest.mark.parametrize(
    ("coding", "name"),
    [
        *(("libx264", f"in.{suffix}") for suffix in ("mkv", "mp4", "ts", "flv", "avi")),
        ("libx264 -g 1", "in.ts"),
        ("libvpx-vp9 -deadline realtime", "in.webm"),
        ("libx265 -x265-params log-level=none", "in.mp4"),
        ("mjpeg", "in.avi"),
        ("mpeg2video -ar 48000", "in.mxf"),
        ("mpeg2video", "in.mpg"),
    ],
)
def test_a_damaged_stretch_is_refused(coding, name):
    ffmpeg(f"{SOUND} -t 3 -g 25 -preset superfast -c:v {coding} {name}")
    assert sum(1 for _ in open_clip(name).frames()) == 75
    whole = Path(name).read_bytes()
    for shares in ((0.5, 0.6), (0.2, 0.24)):
        start, stop = (int(len(whole) * share) for share in shares)
        Path(name).write_bytes(whole[:start] + bytes(stop - start) + whole[stop:])
        with pytest.raises(InputError, match="truncated or damaged"):
            at_once(name, "out.mp4")
        assert not Path("out.mp4").exists()


def test_lost_transport_packets_are_refused():
    ffmpeg(f"{SOURCE} -t 2 -c:v libx264 in.ts")
    data = Path("in.ts").read_bytes()
    middle = len(data) // 188 // 2 * 188
    Path("in.ts").write_bytes(data[:middle] + data[middle + 188 * 25 :])
    with pytest.raises(InputError, match="frames are missing after frame"):
        open_clip("in.ts")


def test_a_lost_first_cluster_is_refused():
    ffmpeg(f"{SOURCE} -t 2 -g 25 in.mkv")
    data = Path("in.mkv").read_bytes()
    start = data.index(b"\x1f\x43\xb6\x75") + 12
    Path("in.mkv").write_bytes(data[:start] + bytes(200) + data[start + 200 :])
    with pytest.raises(InputError, match="first frames are missing"):
        open_clip("in.mkv")


@pytest.mark.parametrize(("coding", "name"), [("mjpeg", "in.avi"), ("mpeg2video", "in.mxf")])
def test_a_file_cut_between_frames_is_refused(coding, name):
    ffmpeg(f"{SOURCE} -t 1 -c:v {coding} {name}")
    position = int(probe(name, "-show_packets")["packets"][15]["pos"]) - 8 * (coding == "mjpeg")
    Path(name).write_bytes(Path(name).read_bytes()[:position])
    with pytest.raises(InputError, match="truncated"):
        open_clip(name)


@pytest.mark.parametrize("number", [3, 38])
def test_a_frame_that_the_decoder_passes_over_is_refused(number):
    ffmpeg(f"{SOURCE} -frames:v 40 -c:v libx265 -x265-params log-level=none:keyint=1 in.mp4")
    data = bytearray(Path("in.mp4").read_bytes())
    packet = probe("in.mp4", "-show_packets")["packets"][number]
    at, end = int(packet["pos"]), int(packet["pos"]) + int(packet["size"])
    while at < end:
        data[at + 4] = 47 << 1  # a kind of unit that decoders ignore
        at += 4 + int.from_bytes(data[at : at + 4])
    Path("in.mp4").write_bytes(data)
    with pytest.raises(InputError, match=r"frame 3 does not decode|only 39 of its 40"):
        at_once("in.mp4", "out.mp4")


OPEN_GOP = "-c:v libx264 -x264-params open-gop=1:keyint=12:b-adapt=0:scenecut=0"
UNEVEN = r"-vf setpts=PTS+floor(N/7)*9/25/TB -fps_mode passthrough -c:v libx264"


@pytest.mark.parametrize(
    ("coding", "name", "cut"),
    [
        (OPEN_GOP, "in.ts", "start"),
        (OPEN_GOP, "in.h264", "start"),
        (OPEN_GOP, "in.ts", "end"),
        ("-c:v mpeg2video -bf 2", "in.ts", "start"),
        ("-c:v mpeg2video -bf 2", "in.mpg", "start"),
        *((OPEN_GOP, f"in.{suffix}", "copy") for suffix in ("mp4", "mkv")),
        ("-c:v libx265 -x265-params log-level=none:keyint=12", "in.mp4", "copy"),
        *((UNEVEN, f"in.{suffix}", None) for suffix in ("mkv", "ts", "flv", "mp4")),
        (f"{UNEVEN} -c:v mjpeg", "in.avi", None),
        (f"{UNEVEN} -c:v libvpx-vp9 -deadline realtime -pix_fmt yuva420p", "in.webm", None),
        ("-c:v libx264", "in.h264", "wrap"),
        ("-c:v mpeg2video -bf 2 -r 30000/1001", "in.mxf", None),
    ],
)
def test_ordinary_files_give_every_frame_that_ffmpeg_finds(coding, name, cut):
    ffmpeg(f"{SOURCE} -frames:v 60 {coding} {name}")
    data = Path(name).read_bytes()
    if cut in ("start", "end"):
        third = len(data) // 3 // 188 * 188
        Path(name).write_bytes(data[third:] if cut == "start" else data[:-third])
    elif cut:
        source, name = name, "cut.mkv" if name == "in.mkv" else "cut.mp4"
        ffmpeg(f"{'-ss 0.6' * (cut == 'copy')} -i {source} -c copy {name}")
    clip = open_clip(name)
    kinds = [it["pict_type"] for it in frames_of(name)]
    shown = len(kinds) - (kinds.index("I") if cut == "start" else 0)
    assert sum(1 for _ in clip.frames()) == clip.frame_count == shown


@pytest.mark.parametrize("wrapped", [None, "in.mp4", "in.mkv"])
def test_a_camera_that_codes_each_field_apart(shared, wrapped):
    source = shared / "footage/devices/interlaced_camera.mts"
    if wrapped:
        ffmpeg(f"-i {shlex.quote(str(source))} -an -sn -c copy {wrapped}")
    clip = open_clip(wrapped or source)
    count = len(frames_of(wrapped or source))
    assert (clip.frame_count, clip.rate) == (count, 25)
    assert sum(frame.duration for frame in clip.frames()) == Fraction(count, 25)


def test_a_phone_with_dolby_vision(shared, caplog):
    at_once(shared / "footage/devices/dolby_vision.MOV", "out.mov")
    assert "not Dolby Vision metadata" in caplog.text
    assert "the data of track 4 (Core Media Metadata)" in caplog.text
    tags = probe("out.mov", "-show_format")["format"]["tags"]
    assert tags["com.apple.quicktime.model"] == "iPhone 14 Pro"


def test_an_old_phone_whose_sound_the_muxer_refuses_late(shared):
    at_once(shared / "footage/devices/old_phone.3gp", "out.mov")
    assert track("out.mov")["chroma_location"] == "center"
    assert float(track("out.mov", "audio")["duration"]) == pytest.approx(15.2, abs=0.1)


def test_expand_takes_a_codec_and_an_inverted_mask():
    ffmpeg(f"{SOURCE} -frames:v 2 -pix_fmt yuv420p in.mp4")
    ffmpeg("-f lavfi -i color=white:s=160x96 -vf drawbox=16:16:8:8:black:fill -frames:v 1 keep.png")
    options = "--mask keep.png --invert --codec prores_lt --maps maps"
    assert outframe("expand", "in.mp4", "-o", "out.mov", *options.split()).status == 0
    assert track("out.mov")["profile"] == "LT"
    filled = samples("maps/origin/frame_000000.png", "gray").reshape(96, 160) > 0
    assert filled[16:24, 16:24].all()
    assert filled.mean() < 0.05


def png_movie_with_a_profile(frames, mode="RGB"):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.new("RGB", (64, 48), (255, 0, 51)).convert(mode).save("in.png", icc_profile=profile)
    ffmpeg(f"-loop 1 -i in.png -frames:v {frames} -c copy in.mov")


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "L"])
def test_a_named_icc_profile_does_not_crash(mode, caplog):
    png_movie_with_a_profile(20, mode)
    at_once("in.mov", "out.mov")
    np.testing.assert_array_equal(samples("out.mov", "rgb24"), samples("in.mov", "rgb24"))
    assert "the ICC profile" in caplog.text


@pytest.mark.parametrize("output", ["out.mp4", "out.gif"])
@pytest.mark.parametrize("source", ["in.mov", "in.mpg"])
def test_no_frame_waits_for_the_garbage_collector(source, output):
    def held():
        return sum(type(it) in (av.VideoFrame, av.filter.Graph) for it in gc.get_objects())

    png_movie_with_a_profile(60)
    ffmpeg(f"{SOURCE} -frames:v 60 -c:v mpeg2video -timecode 01:00:00:00 in.mpg")
    gc.disable()
    try:
        before = held()
        at_once(source, output)
        assert held() - before < 20  # a GIF keeps up to eight graphs, whatever its length
    finally:
        gc.enable()


CUES = "1\n00:00:00,100 --> 00:00:00,450\n<i>Héllo</i> & a < b\nand more\n\n2\n{}\n日本語\n\n"


@both_ways
@pytest.mark.parametrize(
    ("coding", "source", "output"),
    [
        ("srt", "in.mkv", "out.mp4"),
        ("ass", "in.mkv", "out.mov"),
        ("srt", "in.mkv", "out.webm"),
        ("mov_text", "in.mp4", "out.mkv"),
    ],
)
def test_subtitles_are_converted_for_their_container(rewrite, coding, source, output, caplog):
    text = CUES.format("00:00:00,700 --> 00:00:00,900")
    Path("in.srt").write_text(text, "utf-8")
    ffmpeg(f"{SOURCE}:d=1 -i in.srt -c:s {coding} -metadata:s:s language=fra {source}")
    rewrite(source, output)
    assert raw(output, "-f", "srt").decode().replace("\r", "") == text
    assert track(output, "subtitle")["tags"]["language"] == "fra"
    assert not caplog.text


def test_subtitles_that_would_lose_a_cue_are_named(caplog):
    Path("in.srt").write_text(CUES.format("00:00:00,100 --> 00:00:00,900"), "utf-8")
    ffmpeg(f"{SOURCE}:d=1 -i in.srt -c:s srt in.mkv")
    at_once("in.mkv", "out.mp4")
    assert len(probe("out.mp4")["streams"]) == 1
    assert "the subtitles of track 1 (subrip)" in caplog.text


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv", "webm", "mxf", "ts", "gif"])
def test_each_tag_is_kept_or_named(suffix, caplog):
    names = {"firmware", "comment_scene", *chain(*_TAGS_KEPT.values())}
    tags = dict.fromkeys(names, "1")
    tags |= {"creation_time": "2020-02-03T04:05:06Z", "location": "+11.5-2.5/"}
    ffmpeg(f"{SOURCE}:d=0.2 {' '.join(f'-metadata {k}={v}' for k, v in tags.items())} in.mkv")
    at_once("in.mkv", f"out.{suffix}")
    found = str(probe(f"out.{suffix}", "-show_format", "-show_programs")).lower()
    found = found.replace("service_name", "title")
    kept = {name for name in names if f"'{name}': '{tags[name][:4].lower()}" in found}
    assert set(re.findall(r"\w+", caplog.text.partition("the tags")[2])) == names - kept


@pytest.mark.parametrize(
    ("coding", "name"), [("-s 720x576", "in.dv"), ("-c:v mpeg2video", "in.ts"), ("", "in.vob")]
)
def test_a_tape_or_a_broadcast_keeps_its_rate_and_timecode(coding, name):
    ffmpeg(f"{SOURCE} -frames:v 5 {coding} -timecode 01:02:03:04 {name}")
    at_once(name, "out.mov")
    assert open_clip(name).rate == 25
    assert track("out.mov")["tags"]["timecode"] == "01:02:03:04"
    assert error_between(name, "out.mov") < 2
