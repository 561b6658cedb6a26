"""The awkward inputs of make_inputs.py, and an independent judge of what became of them.

The judge reads the output with the ffmpeg program, never with outframe.
"""

import functools
import json
import shutil
import subprocess
from contextlib import chdir
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import pytest
from cli.commands import outframe
from media import make_inputs
from media.make_inputs import COUNTER, HOLE, OCCLUDER, SWATCH, SWATCH_RGB, region

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg program")

NAMES = """
baseline rotation_portrait rotation_90 rotation_180 odd_size non_square_pixels interlaced ntsc_rate
variable_rate late_start_mp4 late_start_ts edit_list length_1 length_2 scene_cut bt709_limited
bt709_full bt601_limited bt601_full hevc_10bit_hlg hevc_10bit_pq greyscale aac_audio tracks_mp4
tracks_mkv prores_422 webm gif folder_unpadded folder_upper_case folder_stray_files folder_16bit
path_spaces path_accents path_cjk path_percent path_colon path_folder mask_folder mask_zero_one
mask_palette mask_red mask_alpha mask_opaque mask_jpeg mask_video mask_resized mask_empty
mask_some_empty mask_whole_frame mask_too_few truncated_no_index truncated_half_downloaded
zero_bytes text_file audio_only folder_mixed_sizes
""".split()  # noqa: SIM905
WARNINGS = {"interlaced": "deinterlace", "mask_empty": "nothing is masked"}


def panning(count, width, height, step=2):
    """RGB frames of a soft, dark, greenish texture that slides to the left."""
    coarse = np.random.default_rng(0).uniform(
        (30, 70, 30), (90, 120, 80), (height // 16, width // 16, 3)
    )
    wall = cv2.resize(coarse.astype(np.uint8), (width + step * count, height))
    return np.stack([wall[:, step * index : step * index + width] for index in range(count)])


@functools.cache
def build(base):
    """Make the inputs, once, in a folder under `base`. Returns it and the cases by name."""
    folder = base / "awkward"
    folder.mkdir()
    with chdir(folder):
        source = Path(make_inputs.encode("source.mp4", panning(48, 322, 182))).resolve()
        return folder, {case.name: case for case in make_inputs.build(source)}


def probe(path, *options):
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_streams", *options, f"file:{path}"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def raw(path, *options):
    return make_inputs.ffmpeg("-i", f"file:{path}", *options, "-")


def shown(path, width, height):
    """The frames as a player shows them: (count, height, width, 3) RGB, 0..255."""
    if path.is_dir():
        pictures = [
            file for file in path.iterdir() if file.stem[-1].isdigit() and file.stem[0] != "."
        ]
        pictures.sort(key=lambda file: (len(file.name), file.name))
        frames = [
            cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]
            for file in pictures
        ]
        return np.stack(frames).astype(int)
    scale = f"scale={width}:{height}:flags=accurate_rnd,format=rgb24"
    pixels = raw(path, "-vf", scale, "-fps_mode", "passthrough", "-f", "rawvideo")
    return np.frombuffer(pixels, np.uint8).reshape(-1, height, width, 3).astype(int)


def check(name, command, tmp_path_factory):
    """Put one case through a command, with the output in the input's own format."""
    folder, cases = build(tmp_path_factory.getbasetemp())
    if name not in cases:
        pytest.skip("this system does not allow such a file name")
    case, results = cases[name], tmp_path_factory.mktemp("results")
    source = folder / case.video
    output = results / source.name
    with chdir(folder):
        status, _, said = outframe(command, case.video, "--mask", case.mask, "-o", output, "-q")
    assert status == (0 if case.expect == "ok" else 1), said
    if status:
        assert case.error_contains in said.lower()
        assert "Traceback" not in said
        assert not list(results.iterdir())
        return
    assert WARNINGS[name] in said.lower() if name in WARNINGS else not said
    assert list(results.iterdir()) == [output]
    _check_pictures(case, source, output)
    if output.is_dir():
        depths = {
            cv2.imdecode(np.fromfile(file, np.uint8), -1).itemsize for file in output.iterdir()
        }
        assert depths == {case.bit_depth // 8}
        assert {file.stem for file in output.iterdir()} <= {file.stem for file in source.iterdir()}
    else:
        _check_file(case, source, output)


def _check_pictures(case, source, output):
    size = case.display_width, case.display_height
    before, after = shown(source, *size), shown(output, *size)
    assert after.shape == (case.frames, case.display_height, case.display_width, 3)
    outside = np.ones(after.shape[1:3], bool)
    outside[region(np.add(HOLE, (-8, -8, 8, 8)))] = False
    first = make_inputs.FRAMES - case.frames if case.name == "edit_list" else 0
    for index, (old, new) in enumerate(zip(before, after, strict=True)):
        assert np.abs(new - old)[outside].mean() < 2
        assert abs(np.median(new[region(COUNTER)]) - 10 * (first + index + 1)) < 4
        hole = new[region(OCCLUDER)]
        if case.name == "greyscale":
            assert np.ptp(new, axis=2).max() == 0
            assert np.abs(hole - old[region(OCCLUDER)]).mean() > 2
            continue
        assert np.abs(np.median(new[region(SWATCH)], axis=(0, 1)) - SWATCH_RGB).max() < 5
        if index in (case.untouched_frames or ()):
            assert np.abs(hole - old[region(OCCLUDER)]).mean() < 2
        else:
            # Neither the magenta occluder nor the other shot is within reach of the wall's colours.
            wall = old[32:][outside[32:]]
            assert (hole > wall.min(axis=0) - 20).all()
            assert (hole < wall.max(axis=0) + 20).all()


def _check_file(case, source, output):
    entries = "-show_entries", "frame=media_type,pts_time"
    old, new = probe(source, *entries), probe(output, *entries)

    def streams(file, kind):
        return [stream for stream in file["streams"] if stream["codec_type"] == kind]

    def times(file, kind):
        found = (frame for frame in file["frames"] if frame.get("media_type") == kind)
        return np.array([float(frame["pts_time"]) for frame in found])

    (was,), (video,) = streams(old, "video"), streams(new, "video")
    assert (video["width"], video["height"]) == (was["width"], was["height"])
    assert _rotation(video) == _rotation(was)
    assert ("10" in video["pix_fmt"]) == (case.bit_depth == 10)
    assert video.items() >= (case.tags or {}).items()
    assert video.get("tags", {}).get("timecode") == was.get("tags", {}).get("timecode")
    if case.frame_rate:
        assert Fraction(video["avg_frame_rate"]) == Fraction(case.frame_rate)
    np.testing.assert_allclose(times(new, "video"), times(old, "video"), atol=1e-4)
    if case.pts_seconds:
        np.testing.assert_allclose(times(new, "video"), case.pts_seconds, atol=1e-4)
    if case.audio_streams:
        assert times(new, "audio")[0] == pytest.approx(times(old, "audio")[0], abs=0.002)
    for kind, count in (("audio", case.audio_streams), ("subtitle", case.subtitle_streams)):
        assert len(streams(new, kind)) == count
        for index, pair in enumerate(zip(streams(old, kind), streams(new, kind), strict=True)):
            assert len({stream.get("tags", {}).get("language") for stream in pair}) == 1
            copy = (
                "-map",
                f"0:{kind[0]}:{index}",
                *(("-f", "srt") if kind == "subtitle" else _PACKETS),
            )
            assert raw(output, *copy) == raw(source, *copy)


_PACKETS = "-c", "copy", "-f", "data"


def _rotation(stream):
    return sum(entry.get("rotation", 0) for entry in stream.get("side_data_list", ())) % 360
