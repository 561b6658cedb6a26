"""With --frames, what is not edited is copied. The ffmpeg program is the judge."""

import re
import subprocess
from pathlib import Path

import av
import numpy as np
import pytest
from jobs.long import BOX, Stop, images, pan, stopping_at
from media.awkward import needs_ffmpeg
from pictures import psnr

from outframe.batch import Job, run_batch
from outframe.jobs import inpaint_file
from outframe.media import video, write_video

pytestmark = needs_ffmpeg

X264 = "-c:v libx264 -x264-params keyint=10:scenecut=0:b-adapt=0"
VARIABLE = "-vf setpts=PTS+floor(N/7)*3/25/TB -fps_mode passthrough"
WIDE = "-vf scale=256:120"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("outframe.media.splicing._LEAST_COPIED", 1)


def ffmpeg(line):
    """What it prints. It must find nothing wrong."""
    strict = "ffmpeg -nostdin -v error -xerror -err_detect +crccheck+bitstream+buffer+explode"
    done = subprocess.run(f"{strict} {line}".split(), capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def film(name, options, count=60):
    write_video("pan.mkv", pan(count), rate=25)
    sound = "-f lavfi -i sine=r=48000:d=2.4"
    ffmpeg(f"-i pan.mkv {sound} {options} {name}")
    return name


def sums(path, seek=""):
    """The time and the checksum of each frame."""
    timing = "-fps_mode passthrough -enc_time_base 1/1000"
    lines = ffmpeg(f"{seek} -copyts -i {path} -map 0:v {timing} -f framecrc -").splitlines()
    return [(it[2], it[5]) for it in (it.split(",") for it in lines if it[0] != "#")]


def sound(path):
    with av.open(path) as file:
        return [(it.pts * it.time_base, bytes(it)) for it in file.demux(audio=0) if it.size]


def changed(before, after):
    pairs = list(zip(before, after, strict=True))
    assert all(one[0] == other[0] for one, other in pairs)
    return [number for number, (one, other) in enumerate(pairs) if one != other]


@pytest.mark.parametrize(
    ("options", "source", "output", "frames", "encoded"),
    [
        (
            f"{X264}:repeat-headers=1:bframes=1 -profile:v main",
            "in.mov",
            "out.mov",
            "51-",
            range(50, 60),
        ),
        (f"{X264} -profile:v baseline", "in.mp4", "out.mov", "13-14", range(10, 20)),
        (f"{X264} -pix_fmt yuv422p10le", "in.mov", "out.mp4", "30-30", range(30, 40)),
        (f"{X264} {VARIABLE}", "in.mp4", "out.mp4", "23-36", range(20, 40)),
        (f"{X264} {VARIABLE}", "in.mp4", "out.mov", "55-", range(50, 60)),
        (f"{X264} -vf setsar=4/3 -pix_fmt yuvj420p", "in.mkv", "out.mkv", "0-9", range(10)),
        # Of the later key frames, only 30 begins a closed group.
        (
            f"{X264}:open-gop=1 -force_key_frames 1.2 -forced-idr 1",
            "in.mp4",
            "out.mp4",
            "43-44",
            range(30, 60),
        ),
        ("-c:v prores_ks -profile:v lt", "in.mov", "out.mov", "25-37", range(25, 38)),
        ("-c:v prores_ks -pix_fmt yuva444p10le", "in.mov", "out.mov", "26-27", range(26, 28)),
        (
            f"{WIDE} -c:v dnxhd -profile:v dnxhr_sq -pix_fmt yuv422p",
            "in.mxf",
            "out.mxf",
            "27-29",
            range(27, 30),
        ),
        ("-c:v v210", "in.mov", "out.mov", "58-", range(58, 60)),
    ],
)
def test_other_frames_are_the_sources_own(
    short_parts, quick_engine, options, source, output, frames, encoded
):
    codec = "h264" if X264 in options else None
    report = inpaint_file(film(source, options), output, boxes=[BOX], frames=frames, codec=codec)
    assert report.frames == 60
    assert report.notes == (
        f"Frames {encoded[0]}-{encoded[-1]} were encoded, and the rest copied.",
    )
    whole = sums(output)
    assert set(changed(sums(source), whole)) <= set(encoded)
    assert sound(output) == sound(source)
    sought = sums(output, f"-ss {min(encoded.start + 3, 58) / 25}")
    assert sought == whole[-len(sought) :]
    inpaint_file(source, "frames", boxes=[BOX], frames=frames)
    for ours, wanted in zip(images(output), images("frames"), strict=True):
        assert psnr(*(it / np.iinfo(it.dtype).max * 255 for it in (wanted, ours)), ...) > 28


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        (f"{X264}:open-gop=1", {}),
        ("-c:v libx265 -x265-params log-level=error:pools=1:keyint=10", {"codec": "hevc"}),
        (f"{X264} -bsf:v h264_metadata=sample_aspect_ratio=4/3 -aspect 1", {}),
        (f"{X264} -bsf:v setts=pts=N*512:dts=N*512", {}),  # shown in another order than timed
        (f"{X264} -flags +ildct", {}),
        (f"{X264} -pix_fmt yuv444p", {}),
        (f"{X264} -output_ts_offset -0.2", {}),  # an edit list hides the first frames
        (X264, {"codec": "hevc"}),
        (X264, {"quality": 20}),
        (X264, {"lossless": True}),
        (X264, {"maps": "maps"}),
    ],
)
def test_all_is_encoded_where_copying_is_not_known_to_work(quick_engine, options, keywords):
    source = film("in.mp4", options)
    report = inpaint_file(source, "out.mp4", boxes=[BOX], frames="23-24", **keywords)
    assert report.notes == ()


def test_parameter_sets_that_change_are_not_copied(quick_engine):
    film("one.h264", X264)
    Path("pan.mkv").unlink()
    film("two.h264", f"{X264} -coder 0")
    ffmpeg("-i concat:one.h264|two.h264 -c copy -bsf setts=ts=N/25/TB in.mp4")
    assert inpaint_file("in.mp4", "out.mp4", boxes=[BOX], frames="60-61").notes == ()


@pytest.mark.parametrize("options", ["ref=3:bframes=0 -profile:v main", "ref=6:cqm=jvt"])
def test_a_decoder_keeps_its_buffer_across_the_cuts(quick_engine, options):
    """OpenH264 drops a frame where the number of references changes."""
    inpaint_file(film("in.mp4", f"{X264}:{options}"), "out.mp4", boxes=[BOX], frames="23-24")
    line = "ffmpeg -nostdin -i out.mp4 -an -c copy -bsf trace_headers -frames 1 -f null -"
    trace = subprocess.run(line.split(), capture_output=True, text=True, check=True).stderr
    assert re.findall(r"max_num_ref_frames .* (\d+)", trace) == [options[4]] * 2


def test_a_result_can_be_edited_again_and_remuxed(quick_engine):
    inpaint_file(
        film("in.mp4", f"{X264}:repeat-headers=1"), "once.mp4", boxes=[BOX], frames="13-14"
    )
    inpaint_file("once.mp4", "twice.mp4", boxes=[BOX], frames="43-44")
    assert changed(sums("once.mp4"), sums("twice.mp4")) == list(range(40, 50))
    ffmpeg("-i twice.mp4 -c copy twice.ts")
    assert [it[1] for it in sums("twice.ts")] == [it[1] for it in sums("twice.mp4")]


def test_an_action_cameras_own_file(quick_engine, shared):
    source = shared / "footage/devices/action_camera.mp4"
    inpaint_file(source, "out.mp4", boxes=[BOX], frames="20-21")
    assert changed(sums(source), sums("out.mp4")) == list(range(20, 30))
    assert sound("out.mp4") == sound(str(source))


def test_it_resumes_and_decodes_only_around_the_edit(short_parts, quick_engine, monkeypatch):
    source, options = film("in.mp4", X264, 200), {"boxes": [BOX], "frames": "103-136"}
    decoded, upright = set(), video.upright_frame

    def noting(frame, orientation, time, duration):
        decoded.add(time * 25)
        return upright(frame, orientation, time, duration)

    monkeypatch.setattr(video, "upright_frame", noting)
    whole = inpaint_file(source, "whole.mp4", **options)
    assert decoded.isdisjoint([*range(50, 90), *range(180, 200)])
    with pytest.raises(Stop):
        inpaint_file(source, "broken.mp4", progress=stopping_at(28), **options)
    resumed = inpaint_file(source, "broken.mp4", **options)
    assert (resumed.resumed, resumed.frames, resumed.invented) == (20, 200, whole.invented)
    assert Path("broken.mp4").read_bytes() == Path("whole.mp4").read_bytes()


def test_a_batch_shares_out_the_edited_parts():
    source, options = film("in.mp4", X264, 560), {"boxes": [BOX], "frames": "502-512"}
    (outcome,) = run_batch([Job("inpaint", source, "shared.mp4", options)], workers=2)
    assert outcome.status == "done"
    assert changed(sums(source), sums("shared.mp4")) == list(range(500, 520))
