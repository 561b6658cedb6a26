"""One declaration serves the command line, job lists, the resume key and Python."""

import inspect
import pickle
from itertools import repeat
from pathlib import Path

import pytest
import typer
from jobs.long import BOX, pan
from media.make_inputs import save_folder
from typer.testing import CliRunner

import outframe
from outframe import InputError
from outframe.batch import Job, read_jobs, run_batch
from outframe.cli.options import keywords_in, with_options
from outframe.jobs import expand_any, expand_file, expand_live, inpaint_file
from outframe.jobs.identity import key_of
from outframe.options import Name, Removal
from outframe.options.base import Role, option


class Graded(Removal):
    table: Name | None = option("--lut", "FILE", "Grade the fill.", role=Role.INPUT)


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_new_option_reaches_the_command_line():
    app, seen = typer.Typer(rich_markup_mode=None), []
    app.command()(with_options(Graded)(lambda **given: seen.append(keywords_in(Graded, given))))
    assert "Grade the fill." in CliRunner().invoke(app, ["--help"]).output
    CliRunner().invoke(app, ["--lut", "a.cube", "--grow", "2"])
    assert seen == [{"table": Path("a.cube"), "grow": 2}]


def test_a_new_option_reaches_job_lists_and_the_resume_key(monkeypatch):
    for module in ("batch.joblist", "jobs.job"):
        monkeypatch.setattr(f"outframe.{module}.Removal", Graded)
    Path("lists").mkdir()
    Path("lists/jobs.csv").write_text(f'input,output,box,lut\na,b,"{BOX}",a.cube\n')
    (job,) = read_jobs("lists/jobs.csv", "inpaint")
    assert job.inputs == [Path("lists/a"), Path("lists/a.cube")]

    def key_with(content, **more):
        Path("lists/a.cube").write_text(content)
        return key_of(Graded(**job.options | more).fingerprint())

    assert key_with("warm") == key_with("warm", overwrite=True) != key_with("cold")


def test_a_list_may_have_a_column_for_any_option_of_the_command():
    Path("jobs.csv").write_text("input,output,quiet,timeout,no-drop,fps\na,b,x,5,yes,29.970\n")
    (job,) = read_jobs("jobs.csv", "expand")
    assert job.checked().rate == "29.97"


@pytest.mark.parametrize(
    ("function", "wrong", "right"),
    [
        (inpaint_file, "box", "boxes"),
        (expand_file, "fps", "rate"),
        (expand_live, "calib", "calibration"),
        (expand_any, "lookahed", "lookahead"),
    ],
)
def test_an_unknown_keyword_is_refused_with_the_right_one(function, wrong, right):
    assert right in inspect.signature(function).parameters
    with pytest.raises(InputError, match=f"no option {wrong}. Do you mean {right}"):
        function("in.mp4", "out.mp4", **{wrong: 1})


def test_an_unknown_keyword_starts_no_batch():
    with pytest.raises(InputError, match=r"job for a\.mp4: There is no option zoom"):
        run_batch([Job("expand", "a.mp4", "b.mp4", {"zoom": 2})])


@pytest.mark.parametrize(("name", "most"), [("boxes", 10_000), ("clicks", 1000), ("tracks", 1000)])
def test_marks_are_counted_before_anything_is_read(name, most):
    with pytest.raises(InputError, match=f"more than {most} "):
        inpaint_file("none.mp4", "out.mp4", **{name: repeat("nonsense")})


def test_progress_is_two_numbers_and_tells_its_stage():
    save_folder("in", pan(2))
    save_folder("masks", [(pan(1)[0, ..., 0] > 255).astype("uint8")] * 2)
    calls = []
    options = {"mask": "masks", "boxes": [BOX], "save_masks": "saved"}
    inpaint_file("in", "out", progress=lambda *call: calls.append(call), **options)
    ends = [done.stage.title for done, total in pickle.loads(pickle.dumps(calls)) if done == total]
    assert (calls[0], calls[-1], ends) == ((0, 2), (2, 2), ["Selecting", "Filling"])


def test_the_keywords_that_expand_passes_on_are_the_expanders():
    _, *keywords = inspect.signature(outframe.Expander).parameters
    assert keywords == list(outframe.expansion.ExpanderOptions.__annotations__)
