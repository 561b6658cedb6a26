"""What any command refuses: an option twice, and an address where it would leak."""

import socket
import threading
from pathlib import Path

import pytest
from cli.commands import outframe
from hypothesis import given
from hypothesis import strategies as st
from jobs.long import BOX, pan

from outframe import OutframeError
from outframe.batch import Job, read_jobs, run_batch
from outframe.common.messages import holds_address, redacted, without_secrets
from outframe.jobs import inpaint_file
from outframe.media import write_video

URLS = [
    "rtsp://me:sesame@{}/main",
    "RTSP://me:sesame@{}/main",
    "rtsp://me:sesame@x/sesame#sesame?sesame@{}/main",
    "rtsp://me:12/sesame@{}/main",
    "rtsp://me:open sesame@{}/main",
    "rtsp://{}/user=me&password=sesame",
    "rtsp://{}/user=me&password=x@sesame",
    "rtsp://{};sesame",
    "rtmp://{}/live/sesame",
    "http://{}/a.mp4?token=sesame",
    "srt://{}?passphrase=sesame",
]
GARBLED = ["rtsp:/me:sesame@{}/a", "async:http://{}/sesame", "me:sesame@{}/a", "{}/a?pwd=sesame"]


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("clips/a.mp4", pan(2), rate=25)


@pytest.fixture
def host():
    """A server that hangs up on whoever comes."""
    over = threading.Event()

    def serve():
        while not over.is_set():
            server.accept()[0].close()

    with socket.create_server(("127.0.0.1", 0)) as server:
        (thread := threading.Thread(target=serve)).start()
        yield "{}:{}".format(*server.getsockname())
        over.set()
        socket.create_connection(server.getsockname()).close()
        thread.join()


@pytest.mark.parametrize(
    ("line", "name"),
    [
        (f"inpaint clips/a.mp4 -o a --output=b --box {BOX}", "--output/-o"),
        ("inpaint clips/a.mp4 -o a --mask a.png --mask b.png", "--mask"),
        ("expand clips/a.mp4 -o a --by 10% --by 20%", "--by"),
        ("perceive clips/a.mp4 -o a --fov 60 --fov 70", "--fov"),
        ("batch clips expand -o a --workers 1 --workers 2", "--workers"),
        ("batch clips expand -o a --fov 60 --fov 70", "--fov"),
        ("eval --result a --result b --truth c", "--result"),
        ("train fgt --data a --data b -o c", "--data"),
        ("dataset a -o b --size 9x9 --size 8x8", "--size"),
        ("demo -o a -o b", "--output/-o"),
        ("ui --browser --no-browser", "--browser/--no-browser"),
    ],
)
def test_an_option_of_one_value_is_refused_twice(line, name):
    result = outframe(*line.split())
    assert (result.status, f"{name} is given 2 times" in result.err) == (2, True)
    assert list(Path().iterdir()) == [Path("clips")]


def test_a_batch_refuses_a_last_option_without_its_value():
    result = outframe("batch", "clips", "expand", "-o")
    assert (result.status, "requires an argument" in result.err) == (2, True)


def test_switches_and_repeatable_options_may_come_twice():
    result = outframe(*f"inpaint none.mp4 -o a -q --quiet --box {BOX} --box 1,1,2,2".split())
    assert (result.status, "none.mp4 does not exist" in result.err) == (1, True)


def test_a_row_overrides_the_arguments_for_all_rows():
    Path("jobs.csv").write_text("input,output,fov,overwrite\na,b,70,yes\nc,d,,\n")
    jobs = read_jobs("jobs.csv", "expand", fov=60, overwrite=True)
    assert [(it.options["fov"], it.options["overwrite"]) for it in jobs] == [(70, True), (60, True)]


def assert_hidden(*arguments):
    result = outframe(*arguments)
    assert result.status in (1, 2), arguments
    assert "sesame" not in result.out + result.err, arguments
    assert not list(Path().rglob("*sesame*")), arguments


@pytest.mark.parametrize("form", URLS + GARBLED)
def test_an_address_in_the_wrong_place_is_not_repeated(form, host):
    address = form.format(host)
    for line in (
        "URL",
        f"inpaint URL -o a.mp4 --box {BOX}",
        f"inpaint clips/a.mp4 -o URL --box {BOX}",
        "inpaint clips/a.mp4 -o a.mp4 --mask=URL",
        f"inpaint clips/a.mp4 -o a.mp4 --box {BOX} --reference 0=URL",
        "expand clips/a.mp4 -o URL",
        "expand clips/a.mp4 URL -o a.mp4",
        "expand clips/a.mp4 -o a.mp4 --maps URL",
        "expand clips/a.mp4 -o a.mp4 --fov URL",
        "batch URL expand -o a.mp4",
        "batch clips URL",
        "batch clips expand -o URL",
        "eval --data URL",
        "eval --data clips --json URL",
        "dataset URL -o a",
        "train fgt --data clips -o URL",
        "demo -o URL",
    ):
        assert_hidden(*(word.replace("URL", address) for word in line.split()))
    for row in (f'"{address}",a.mp4,', f'clips/a.mp4,"{address}",', f'a,b,,"{address}"'):
        Path("jobs.csv").write_text(f"input,output,mask\n{row}\n")
        assert_hidden("batch", "jobs.csv", "expand")


@pytest.mark.parametrize("form", URLS + GARBLED)
def test_python_callers_get_no_password_either(form, host):
    address = form.format(host)
    for call in (
        lambda: inpaint_file(address, "a.mp4", boxes=[BOX]),
        lambda: inpaint_file("clips/a.mp4", f"{address}.mp4", boxes=[BOX]),
        lambda: run_batch([Job("expand", address, "a.mp4")]),
        lambda: run_batch([Job("expand", "clips/a.mp4", address)]),
    ):
        with pytest.raises(OutframeError) as refusal:
            call()
        assert "sesame" not in str(refusal.value)
    assert list(Path().iterdir()) == [Path("clips")]


# Not those that FFmpeg would split at another place, and so look up another host.
@pytest.mark.parametrize("form", [URLS[index] for index in (0, 1, 4, 5, 8, 9)])
def test_a_stream_that_fails_is_named_by_its_host(form, host, capfd, monkeypatch):
    monkeypatch.setattr("outframe.jobs.live.warm_up_ahead", lambda *_: None)
    result = outframe("expand", form.format(host), "-o", "a.mp4", "--timeout", 2)
    assert (result.status, f"://{host}" in result.err) == (1, True)
    assert "sesame" not in result.err + "".join(capfd.readouterr())


def test_no_password_survives_whatever_it_holds():
    odd = st.lists(st.sampled_from([*"@/#?:&=%;.,'1\\", "Z"]), max_size=6).map("".join)

    @given(odd, odd, st.sampled_from(["rtsp://me:{}@cam/a", "rtsp://cam/a?b={}", "rtmp://cam/{}"]))
    def check(before, after, form):
        address = form.format(f"{before}Z{after}")
        assert "Z" not in without_secrets(address)
        assert "Z" not in redacted(f"Cannot read {Path(address)}: no. Nor {address!r}.")

    check()


def test_other_text_is_left_alone():
    for name in ("take12:30@2x.mp4", "not:10,20@5", "hf://me/a/b.pt", "C:/me@work/a", "a/pass=1"):
        assert not holds_address(name)
    assert redacted("Cannot read rtsp://me:a@cam:554/b: no.") == "Cannot read rtsp://cam:554: no."
