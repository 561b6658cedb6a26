"""From a folder or a spreadsheet to jobs, and what is refused before any starts."""

import csv
from pathlib import Path

import pytest
from cli.commands import outframe
from hypothesis import given
from hypothesis import strategies as st
from jobs.long import pan
from media.make_inputs import save

from outframe import InputError
from outframe.batch import Job, jobs_in_folder, read_jobs
from outframe.batch.table import read_rows
from outframe.media import write_video

PLAIN = """command,input,output,box,grow,by,lossless,mask
inpaint,a.mp4,out/a.mp4,"1,2,30,40",3,,yes,
expand,é b.mp4,out/b.mp4,,,12.5%,,hood.png
"""
SAVED = (
    "\ufeffJobs for Monday;;\r\n;;\r\n"
    "Command;Input;Output;--box;Grow;By;Lossless;Mask;Notes;# owner;version;\r\n"
    "Inpaint ;a.mp4;out/a.mp4;1,2,30,40;3,00;;TRUE;;redo;me;1;\r\n;;;;\r\n"
    "expand;é b.mp4;out/b.mp4;;;12,50 %;FALSE;hood.png\r\n"
)


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text=""):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode())
    return name


@pytest.mark.parametrize("text", [PLAIN, SAVED])
def test_a_list_means_its_options_with_paths_from_its_folder(text):
    one, other = read_jobs(write("lists/jobs.csv", text))
    assert (one.command, one.source, one.output) == (
        "inpaint",
        Path("lists/a.mp4"),
        Path("lists/out/a.mp4"),
    )
    assert [one.options[it] for it in ("boxes", "grow", "lossless")] == [["1,2,30,40"], 3, True]
    assert (other.source, other.options["mask"]) == (Path("lists/é b.mp4"), Path("lists/hood.png"))
    assert (other.options["by"], other.options["lossless"]) == (0.125, False)


def test_cells_read_as_written(tmp_path):
    cell = st.text('ab,;"\t|é\n#', min_size=1).map(lambda text: f"x{text}x")

    @given(st.lists(st.tuples(cell, cell), max_size=4), st.sampled_from(",;\t"))
    def check(rows, separator):
        with (tmp_path / "list.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=separator).writerows([("input", "output"), *rows])
        read = [row.cells for row in read_rows(tmp_path / "list.csv")]
        assert read == [{"input": [one], "output": [other]} for one, other in rows]

    check()


@pytest.mark.parametrize(
    ("columns", "row", "message"),
    [
        ("box", "inpaint,b.mp4,y.mp4,1,2,3,4", "line 3: '2' is in a column without a name"),
        ("box", "inpaint,b.mp4,y.mp4,1234", "line 3: '1234' is not a box"),
        ("box", 'inpaint,b.mp4,y.mp4,"1,2', "quotation marks"),
        ("lookahed", "expand,b.mp4,y.mp4,all", "Do you mean lookahead?"),
        ("lookahead", 'expand,b.mp4,y.mp4,"1,000"', "not a look-ahead"),
        ("by", "expand,b\0.mp4,y.mp4", "null character"),
        ("by", "expand,b.mp4,y.mp4,20", "'20' is not a share"),
        ("lossless", "expand,b.mp4,y.mp4,maybe", "yes or no"),
        ("engine", "expand,b.mp4,y.mp4,magic", "no engine named"),
        ("version", "expand,b.mp4,y.mp4,2", "format version 2"),
        ("by", "widen,b.mp4,y.mp4", "'widen' is not a command"),
        ("by", "expand,b.mp4,", "There is no output"),
        ("by", "expand,-,y.mp4", "live source"),
        ("by", "expand,b.mp4,sub/../x.mp4", "both write"),
        ("by", "expand,b.mp4,a.mp4", "a.mp4 is an input"),
        ("mask", "expand,b.mp4,masks,masks/hood.png", "hood.png is an input"),
        ("maps", "expand,b.mp4,y,y/maps", "lies in the output"),
    ],
)
def test_a_faulty_list_starts_nothing(columns, row, message):
    write("jobs.csv", f"command,input,output,{columns}\nexpand,a.mp4,x.mp4\n{row}\n")
    result = outframe("batch", "jobs.csv")
    assert (result.status, result.out) == (1, "")
    assert message in result.err
    assert list(Path().iterdir()) == [Path("jobs.csv")]


def test_a_folder_gives_a_job_for_each_video():
    for name in ("10.MP4", "2.avi", "._2.avi", "notes.txt", "logo.png"):
        write(f"clips/{name}")
    jobs = jobs_in_folder(Job("inpaint", "clips", "out", {"mask": "masks/{name}"}))
    assert [tuple(map(str, (it.source, it.output, it.options["mask"]))) for it in jobs] == [
        ("clips/2.avi", "out/2.mkv", "masks/2"),
        ("clips/10.MP4", "out/10.MP4", "masks/10"),
    ]


def test_videos_are_found_by_content_and_the_rest_is_named(caplog):
    write_video("clips/a.mp4", pan(2), rate=25)
    for name in ("b.cam", "c", "a.bak", "GL01.LRV"):
        Path("clips", name).write_bytes(Path("clips/a.mp4").read_bytes())
    for name in ("a.srt", "a.THM", "d.braw", "day2/e.mp4", "out/a.mp4", "hood.png"):
        write(f"clips/{name}", "text " * 200)
    save("clips/poster.png", pan(1)[0])
    Path("clips/still.dat").write_bytes(Path("clips/poster.png").read_bytes())
    jobs = jobs_in_folder(Job("inpaint", "clips", "clips/out", {"mask": "clips/hood.png"}))
    assert [(it.source.name, it.output.name) for it in jobs] == [
        ("a.mp4", "a.mp4"),
        ("b.cam", "b.mkv"),
        ("c", "c.mkv"),
    ]
    assert "in clips: a.bak, d.braw, day2/, GL01.LRV, poster.png, still.dat. " in caplog.text


@pytest.mark.parametrize("name", ["a.avi", "a.insv", "a", "a.bag"])
def test_a_single_video_is_no_job_list(name, monkeypatch):
    jobs = []
    monkeypatch.setattr("outframe.batch.run_batch", lambda given, **_: jobs.extend(given) or [])
    write_video("a.mp4", pan(2), rate=25)
    Path("a.mp4").rename(name)
    assert "Say what to do" in outframe("batch", name).err
    assert outframe("batch", name, "expand", "-o", "b.mp4").status == 0
    assert [(it.source, it.output) for it in jobs] == [(name, "b.mp4")]


def test_a_list_is_read_up_to_its_limits_and_no_further(monkeypatch):
    def with_boxes(count, box):
        return write("jobs.csv", 'input,output,box\na,b,"' + f"{box}\n" * count + '"\n')

    (job,) = read_jobs(with_boxes(10_000, "1640,1050,220,90@100-200"), "inpaint")
    assert len(job.options["boxes"]) == 10_000
    with pytest.raises(InputError, match="line 2 has more than 10000 values of box"):
        read_jobs(with_boxes(10_001, "no box"), "inpaint")
    monkeypatch.setattr("outframe.batch.table.MAX_BYTES", 100)
    with pytest.raises(InputError, match="too large for a job list"):
        read_jobs("jobs.csv")


def test_folders_of_frames_are_videos_but_masks_and_results_are_not():
    for name in ("bear/0.jpg", "masks/0.png", "out/0.png", "docs/a.txt"):
        write(f"shots/{name}")
    (job,) = jobs_in_folder(
        Job("inpaint", "shots", "shots/out/{name}.mp4", {"mask": "shots/masks"})
    )
    assert (job.source, job.output) == (Path("shots/bear"), Path("shots/out/bear.mp4"))
