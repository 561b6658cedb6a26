from cli.commands import outframe

from outframe import demo


def test_the_demo_is_written_and_then_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "FRAMES", 2)
    video = tmp_path / "demo" / "demo.mp4"
    assert outframe("demo", "-o", video.parent)[:2] == (0, f"Wrote {video}\n")
    assert video.stat().st_size
    again = outframe("demo", "-o", video.parent)
    assert again.status == 1
    assert "--overwrite" in again.err
    assert outframe("demo", "-o", video.parent, "--overwrite").status == 0
