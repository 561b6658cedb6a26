"""`--invert` and `--no-invert`, from the command and from a job list."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from cli.commands import outframe
from media.awkward import panning
from media.make_inputs import save_folder

from outframe.batch import Job, read_jobs
from outframe.jobs.identity import key_of

ISLANDS = [
    cv2.circle(np.zeros((48, 80), np.uint8), (20 + 6 * t, 24), 7, 1, -1) > 0 for t in range(3)
]
COMMAND = "inpaint in -o out --mask masks --grow 0 --maps maps -q"


@pytest.fixture(autouse=True)
def _inverted_masks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_folder("in", panning(3, 80, 48))
    save_folder("masks", [~island * np.uint8(255) for island in ISLANDS])


def pictures_in(folder):
    return np.array([cv2.imread(str(file), 0) > 0 for file in sorted(Path(folder).iterdir())])


@pytest.mark.parametrize("first_pass", [[], ["--save-masks", "saved"]], ids=["plain", "saved"])
@pytest.mark.parametrize("flag", ["--invert", "--no-invert"])
def test_the_flag_says_what_is_filled(flag, first_pass):
    refused = outframe(*COMMAND.split(), *first_pass)
    assert refused.status == 1
    assert flag in refused.err
    assert not Path("out").exists()
    assert outframe(*COMMAND.split(), *first_pass, flag) == (0, "", "")
    for folder in ["maps/origin", *first_pass[1:]]:
        np.testing.assert_array_equal(pictures_in(folder), np.equal(ISLANDS, flag == "--invert"))


def test_a_run_does_not_resume_one_of_the_other_polarity():
    works = (
        Job("inpaint", "in", "out", {"mask": "masks", "invert": each}).open()
        for each in (True, False)
    )
    assert len({key_of(work.fingerprint()) for work in works}) == 2


def test_a_box_is_not_inverted():
    assert (
        "no mask to invert"
        in outframe("inpaint", "in", "-o", "out", "--box=1,1,4,4", "--invert").err
    )


def test_a_job_list_says_yes_no_or_nothing():
    rows = (f"in,out{cell},masks,{cell},no" for cell in ("yes", "no", ""))
    Path("jobs.csv").write_text("\n".join(["input,output,mask,invert,shadow", *rows]))
    options = [job.checked() for job in read_jobs("jobs.csv", "inpaint")]
    assert [(each.invert, each.shadow) for each in options] == [
        (it, False) for it in (True, False, None)
    ]
