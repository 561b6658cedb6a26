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
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import psutil
import pytest
from cli.commands import outframe
from media.awkward import needs_ffmpeg
from ui.clips import encode, scenery


def ask(address, method, path, body=None, **headers):
    connection = HTTPConnection(urlsplit(address).netloc, timeout=600)
    connection.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
    with connection.getresponse() as response:
        return response.status, response.read()


def upload(address, name, content, key=None):
    return ask(
        address, "PUT", f"/libraries/{key or uuid.uuid4()}/video?name={quote(name)}", content
    )


def opened(address, path, key=None):
    """The address of a new project."""
    status, text = upload(address, path.name, path.read_bytes(), key)
    assert status == 200, text
    return f"/projects/{json.loads(text)}"


def act(address, project, action, request=None, **arguments):
    path = f"{project}/actions/{action}?request={request or uuid.uuid4()}"
    return ask(address, "POST", path, json.dumps(arguments), Content_Type="application/json")


def library(address, key, project=""):
    path = f"/libraries/{key}?project={project.rpartition('/')[2]}"
    return json.loads(ask(address, "GET", path)[1])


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
        for method, path in (("GET", "/"), ("POST", f"/libraries/{uuid.uuid4()}/example")):
            assert ask(address, method, path, **headers)[0] == 403, headers


@needs_ffmpeg
def test_no_file_is_served_by_its_path(address, tmp_path, monkeypatch, bystander):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.txt").write_text("not for the page")
    project = opened(address, encode(tmp_path / "in.mp4", scenery(2)))
    assert act(address, project, "configure", changes={"mode": "widen"})[0] == 200
    assert ask(address, "GET", f"{project}/inputs?name=in.mp4")[0] == 200
    routes = [f"{project}/inputs?name=", f"{project}/inputs?name={'../' * 12}"]
    routes += ["/", f"/static/{'../' * 12}"]
    for target in ("private.txt", tmp_path / "private.txt", bystander):
        for path in (f"{route}{target}" for route in routes):
            for spelling in (path, path.replace("../", "%2e%2e%2f")):
                assert ask(address, "GET", spelling)[0] == 404, spelling
    for painter in (str(tmp_path / "private.txt"), f"{bystander}/model.onnx"):
        assert act(address, project, "configure", changes={"painter": painter})[0] == 400


@needs_ffmpeg
def test_a_video_is_listed_for_its_own_browser_alone_and_deleted_when_closed(
    address, app_scratch, tmp_path
):
    video, mine = encode(tmp_path / f"{uuid.uuid4()} (é).mp4", scenery(2)), uuid.uuid4()
    project = opened(address, video, mine)
    assert [each["name"] for each in library(address, mine)["projects"]] == [video.name]
    assert library(address, uuid.uuid4())["projects"] == []
    (copy,) = app_scratch.glob(f"outframe-ui-*/*/{video.name}")
    assert copy.read_bytes() == video.read_bytes()
    with closing(HTTPConnection(urlsplit(address).netloc)) as connection:
        connection.request("GET", f"{project}/frames/0")
        assert connection.getresponse().headers["Cache-Control"] == "no-store"
    assert ask(address, "DELETE", project)[0] == 200
    assert not copy.exists()
    assert ask(address, "GET", f"{project}/frames/0")[0] == 404


@needs_ffmpeg
def test_a_request_that_is_sent_again_is_done_once(address, tmp_path):
    project = opened(address, encode(tmp_path / "in.mp4", scenery(2)))
    for x in (10, 50):
        act(address, project, "paint", frame=0, stroke={"points": [[x, 9]], "width": 3})
    for _ in range(2):
        assert act(address, project, "undo", request="same")[0] == 200
    (item,) = library(address, uuid.uuid4(), project)["project"]["items"]
    assert [stroke["points"] for stroke in item["strokes"]] == [[[10, 9]]]


@needs_ffmpeg
def test_without_the_click_extra_the_brush_still_works(address, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    project = opened(address, encode(tmp_path / "in.mp4", scenery(2)))
    status, text = act(address, project, "click", x=9, y=9, frame=0, how="new")
    assert status == 400
    assert 'pip install ".[click]"' in text.decode()
    act(address, project, "paint", frame=0, stroke={"points": [[9, 9]], "width": 3})
    assert "--mask" in library(address, uuid.uuid4(), project)["project"]["edit"]["command"]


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
@pytest.mark.skipif(os.name != "posix", reason="stops it with a signal")
def test_the_command_listens_on_loopback_and_leaves_no_file_or_process(tmp_path, bystander):
    (scratch := tmp_path / "scratch").mkdir()
    video = encode(tmp_path / "in.mp4", scenery(2))
    proxies = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"]
    variables = {"TMPDIR": str(scratch), **dict.fromkeys(proxies, bystander)}
    command = [sys.executable, "-m", "outframe", "ui", "--no-browser"]
    with subprocess.Popen(
        command, cwd=scratch, env=os.environ | variables, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            address = process.stdout.readline().split()[-1]
            sockets = psutil.Process(process.pid).net_connections()
            assert [it.laddr for it in sockets] == [("127.0.0.1", urlsplit(address).port)]
            assert bystander.encode() not in ask(address, "GET", "/")[1]
            assert upload(address, "in.mp4", video.read_bytes())[0] == 200
            assert list(scratch.rglob("in.mp4"))
            (child,) = psutil.Process(process.pid).children()
        finally:
            process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert not list(scratch.iterdir())
    assert not child.is_running()
