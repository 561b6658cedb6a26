"""What counts towards the name under which a job's segments are kept."""

import cv2

from outframe.jobs.identity import key_of, program_key


def test_a_folder_counts_by_its_files_but_not_by_a_jobs_state_in_it(tmp_path):
    def key_with(name):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("data")
        return key_of(tmp_path)

    first = key_with("fgt.pth")
    assert key_with(".outframe-out.resume/body/segment.json") == first
    assert key_with("lafc/lafc.pth") != first


def test_opencv_counts_by_its_version_whichever_package_brought_it(monkeypatch):
    usual = program_key.__wrapped__()
    monkeypatch.setattr(cv2, "__version__", "0")
    assert program_key.__wrapped__() != usual
