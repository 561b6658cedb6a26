"""The app as other programs and other sites meet it."""

import json
import os
import re
import select
import signal
import socket
import subprocess
import sys
import uuid
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest
from cli.commands import outframe
from media.awkward import needs_ffmpeg
from ui.clips import encode, scenery


def ask(address, method, path, body=None, **headers):
    connection = HTTPConnection(urlsplit(address).netloc, timeout=20)
    connection.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
    with connection.getresponse() as response:
        return response.status, response.read()


def upload(address, name, content, tab=None):
    return ask(address, "PUT", f"/tabs/{tab or uuid.uuid4()}/video?name={quote(name)}", content)


@pytest.fixture
def bystander():
    """The address of another server. The test fails if anything connects to it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        assert not select.select([listener], [], [], 0)[0]


def test_only_its_own_host_and_origin_are_answered(address):
    assert ask(address, "GET", "/", Origin=address)[0] == 200
    assert ask(address, "GET", "/", Host="localhost:8000")[0] == 200
    for headers in (
        {"Host": "other.test"},
        {"Host": "127.0.0.1.other.test"},
        {"Origin": "http://other.test"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"X_Forwarded_Host": "other.test"},
    ):
        for method, path in (("GET", "/"), ("POST", "/gradio_api/run/predict")):
            assert ask(address, method, path, **headers)[0] == 403, headers


def test_no_file_is_served_by_its_path(address, tmp_path, monkeypatch, bystander):
    monkeypatch.chdir(tmp_path)
    cached = Path(os.environ["GRADIO_TEMP_DIR"], "private.txt")
    cached.parent.mkdir(exist_ok=True)
    for file in (tmp_path / "private.txt", cached):
        file.write_text("not for the page")
    targets = ["private.txt", tmp_path / "private.txt", cached, bystander]
    routes = ["/gradio_api/file=", "/gradio_api/file/", "/gradio_api/proxy=", "/tabs/a/files/"]
    routes += [f"/{each}/{'../' * 12}" for each in ("assets", "static", "viewer")]
    for path in (f"{route}{target}" for route in routes for target in targets):
        for spelling in (path, path.replace("../", "%2e%2e%2f")):
            assert ask(address, "GET", spelling)[0] == 404, spelling
    assert ask(address, "POST", "/gradio_api/upload")[0] == 404


def test_an_event_cannot_name_a_file(address, tmp_path, bystander):
    def send(sender):
        event = json.dumps({"fn_index": 10, "data": [sender], "session_hash": "a"})
        return ask(
            address, "POST", "/gradio_api/run/predict", event, Content_Type="application/json"
        )

    assert send({"tab": "a"})[0] == 200
    for path in (str(tmp_path / "private.txt"), f"{bystander}/video.mp4"):
        file = {"path": path, "meta": {"_type": "gradio.FileData"}}
        assert send({"tab": "a", "more": [file]})[0] == 400


@needs_ffmpeg
def test_an_upload_is_kept_as_it_is_for_its_own_tab_until_replaced(address, tmp_path):
    content, root = (
        encode(tmp_path / "in.mp4", scenery(2)).read_bytes(),
        os.environ["GRADIO_TEMP_DIR"],
    )
    assert upload(address, "first (é).mp4", content, "mine")[0] == 200
    assert ask(address, "GET", "/tabs/mine/files/video") == (200, content)
    assert ask(address, "GET", "/tabs/yours/files/video")[0] == 404
    (copy,) = Path(root).parent.glob("*/first (é).mp4")
    assert upload(address, "second.mp4", content, "mine")[0] == 200
    assert not copy.exists()


@needs_ffmpeg
def test_a_playlist_cannot_bring_in_other_files(address, tmp_path, bystander):
    for entry in (encode(tmp_path / "private.ts", scenery(4)), f"{bystander}/private.ts"):
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{entry}\n#EXT-X-ENDLIST\n"
        for name in ("list.m3u8", "list.mp4"):
            status, text = upload(address, name, playlist)
            assert status == 400
            assert re.match(rf"{name} is (a playlist|not a video)", text.decode())


@pytest.mark.parametrize("name", ["../out.mp4", "..", "", "a\0.mp4"])
def test_a_name_cannot_leave_its_folder(address, name):
    status, text = upload(address, name, b"text")
    assert status == 400
    assert b"is not a file's name" in text


def test_a_port_in_use_is_refused_in_a_sentence(address):
    port = urlsplit(address).port
    status, _, error = outframe("ui", "--port", port, "--no-browser")
    assert status == 1
    assert error.startswith(f"Error: Cannot listen on port {port}: ")


@needs_ffmpeg
@pytest.mark.usefixtures("address")
@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's sockets from /proc")
def test_the_command_ignores_gradios_variables_and_leaves_no_files(tmp_path, bystander):
    (scratch := tmp_path / "scratch").mkdir()
    video = encode(tmp_path / "in.mp4", scenery(2))
    variables = {
        "TMPDIR": str(scratch),
        "GRADIO_SERVER_NAME": "0.0.0.0",
        "GRADIO_TEMP_DIR": str(scratch / "gradio"),
        "GRADIO_ALLOWED_PATHS": str(tmp_path),
        **dict.fromkeys(["GRADIO_SHARE", "GRADIO_ANALYTICS_ENABLED", "GRADIO_SSR_MODE"], "True"),
        **dict.fromkeys(["GRADIO_ROOT_PATH", "GRADIO_API_SERVER"], bystander),
        **dict.fromkeys(["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"], bystander),
    }
    command = [sys.executable, "-m", "outframe", "ui", "--no-browser"]
    with subprocess.Popen(
        command, cwd=scratch, env=os.environ | variables, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            address = process.stdout.readline().split()[-1]
            assert listening(process.pid) == [f"0100007F:{urlsplit(address).port:04X}"]
            assert bystander.encode() not in ask(address, "GET", "/")[1]
            assert ask(address, "GET", f"/gradio_api/file={video}")[0] == 404
            assert upload(address, "in.mp4", video.read_bytes())[0] == 200
            assert list(scratch.rglob("in.mp4"))
        finally:
            process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert not list(scratch.iterdir())


def listening(pid):
    """The addresses that a process listens on, in the kernel's hexadecimal."""
    own = {each.resolve().name for each in Path(f"/proc/{pid}/fd").iterdir()}
    tables = Path(f"/proc/{pid}/net").glob("tcp*")
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own]
