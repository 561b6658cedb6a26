import json

import numpy as np
import pytest
from cli.commands import outframe
from robots.test_live import COUNT, decoded, feed, stream

from outframe import InputError
from outframe.perception import Perceiver, models, perceive_live


def detector(image):
    return [((60, 50, 120, 90), "car", 0.9)]


def test_the_command_draws_on_a_stream_and_writes_a_line_for_each_frame(tmp_path, monkeypatch):
    monkeypatch.setattr(models, "load_detector", lambda *_, **__: detector)
    pipe, video, lines = feed(tmp_path / "pipe", stream()), tmp_path / "a.mkv", tmp_path / "a.jsonl"
    result = outframe("perceive", pipe, "-o", video, "--json", lines, "--no-drop")
    assert result.status == 0, result.err
    records = [json.loads(line) for line in lines.read_text().splitlines()]
    assert np.diff([each["time"] for each in records]) == pytest.approx([1 / 30] * (COUNT - 1))
    assert {each["detections"][0]["label"] for each in records} == {"car"}
    assert decoded(str(video))[-1][1][89, 65:115].mean() > 220
    assert "--fps is for files" in outframe("perceive", pipe, "-o", video, "--fps", 9).err

    again = feed(tmp_path / "again", stream())
    assert outframe("perceive", again, "-o", tmp_path / "b.mkv", "--json", lines).status == 0
    assert [json.loads(line) for line in lines.read_text().splitlines()] == records
    assert (tmp_path / "a-1.jsonl").stat().st_size > 0 < (tmp_path / "b-1.mkv").stat().st_size


def test_lines_outlast_a_failure_and_a_bad_source_replaces_none(tmp_path):
    lines, counts = tmp_path / "a.jsonl", []

    def failing(image):
        counts.append(len(lines.read_text().splitlines()))
        if len(counts) == 3:
            raise InputError("The model failed.")
        return []

    for name, data in [("good", stream()), ("bad", b"no video")]:
        pipe = feed(tmp_path / name, data)
        options = {"json_path": lines, "overwrite": True, "drop": False}
        with pytest.raises(InputError):
            perceive_live(pipe, tmp_path / "a.mkv", Perceiver(failing), **options)
        assert counts == [0, 1, 2]
        assert len(lines.read_text().splitlines()) == 2
