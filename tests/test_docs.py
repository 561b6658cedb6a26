"""The manual: the guides' examples are run, and other pages' are checked against the product.

The examples get short rendered clips, two steps of training and a stand-in for the detector.
A line that ends in `# needs ...` is only checked.
"""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import typer
from cli.commands import outframe

from outframe import Camera, OutframeError, demo
from outframe.cli.app import app
from outframe.media import write_video
from outframe.perception import models
from outframe.scenes import Car, Scene, straight

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]
COMMANDS = typer.main.get_command(app).commands
OPTIONS = {
    name
    for command in COMMANDS.values()
    for option in command.params
    for name in (*option.opts, *option.secondary_opts)
    if name.startswith("--")
}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
INSTALL = re.compile(r"python3 -m venv \.venv && \.venv/bin/pip install [^&]* && \.venv/bin/")


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def prose(page):
    return BLOCK.sub("", read(page))


def shell_lines(page):
    blocks = [code for language, code in BLOCK.findall(read(page)) if language == "sh"]
    return "".join(blocks).replace("\\\n", " ").splitlines()


def run_line(line):
    line = INSTALL.sub("", line)  # this environment stands in for the new one
    if "# needs " in line or line.startswith("pytest"):
        return
    program, *words = shlex.split(line, comments=True)
    if program == "outframe" and "|" not in words:
        result = outframe(*words, *["--steps", 2] * (words[0] == "train"))
        assert result.status == 0, f"{line}\n{result.err}"
    else:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        shell = ["bash", "-o", "pipefail", "-c", line]
        subprocess.run(shell, env=os.environ | {"PATH": path}, check=True, timeout=300)
    if "-o" in words:
        assert Path(words[words.index("-o") + 1]).exists(), line


def run_page(page):
    names = {}
    for language, code in BLOCK.findall(read(page)):
        if language == "python":
            exec(compile(code, page, "exec"), names)
        elif language == "sh":
            for line in code.splitlines():
                run_line(line)
    return names


@pytest.fixture(autouse=True)
def _small_and_elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo, "FRAMES", 6)
    monkeypatch.setattr(models, "load_detector", lambda *_, **__: lambda image: [])


def street(width=432, height=240, count=6):
    scene = Scene(Camera.from_fov(width, height, 70), straight(2, start=-15), cars=[Car.crossing()])
    return [shot.image for shot in scene.clip(count, rate=25)]


def write_mask(name, width, height):
    mask = np.zeros((height, width), np.uint8)
    mask[-height // 5 :, width // 3 : -width // 3] = 255
    cv2.imwrite(name, mask)


def test_the_readme_runs():
    assert run_page("README.md")["view"].origin.any()


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg program")
def test_the_robotics_guide_runs():
    pytest.importorskip("rosbags")
    from robots.recordings import drive, recording

    with recording(Path("run")) as bag:
        bag.info("/front/camera_info")
        bag.pictures("/front/image_raw", [shot.image for shot in drive()])
    next(Path("run").glob("*.mcap")).rename("run.mcap")
    write_mask("bonnet.png", 432, 240)
    names = run_page("docs/robotics.md")
    assert names["likely"].sum() > names["measured"].sum() == 432 * 240


def test_the_editing_guide_runs():
    from outframe.selection import Selector

    try:
        Selector(device="cpu")
    except OutframeError as error:
        pytest.skip(f"needs SAM 2.1: {error}")
    frames = street()
    for name in ("shot.mp4", "clips/a.mp4"):
        write_video(name, frames, rate=25)
    write_video("phone.mov", street(54, 96), rate=25)
    cv2.imwrite("plate.png", frames[0][..., ::-1])
    run_page("docs/editing.md")
    car = frames[2][..., 0] > 3.0 * frames[2][..., 1]
    matte = cv2.imread(sorted(Path("mattes").glob("*.png"))[2], cv2.IMREAD_GRAYSCALE) > 0
    assert matte[car].mean() > 0.7 > 10 * matte.mean()


def test_the_research_guide_runs():
    pytest.importorskip("accelerate")
    for name in "ab":
        write_video(f"footage/{name}.mp4", street(160, 92, count=10), rate=25)
    write_mask("hole.png", 160, 92)
    shutil.copytree(ROOT / "benchmarks" / "training", "benchmarks/training")
    assert run_page("docs/research.md")["error"].mean() < 10


def test_the_python_page_runs():
    names = run_page("docs/python.md")
    assert len(names["views"]) == len(names["frames"])


def test_the_rig_page_runs():
    view = run_page("docs/rigs.md")["views"]["front"]
    assert ((view.origin == 1) & (view.age == 0)).any()


def test_ci_runs_the_readmes_test_command():
    (command,) = [line for line in shell_lines("README.md") if "pytest" in line]
    assert command in read(".ci/run")


def parse(name, words):
    """Check a command line as the command would, and run nothing."""
    with COMMANDS[name].make_context(name, words) as context:
        if name == "batch" and context.args:
            parse(context.params["command"], ["INPUT", *context.args])


@pytest.mark.parametrize("page", PAGES)
def test_commands_options_and_extras_exist(page):
    for line in shell_lines(page):
        for arguments in re.findall(r"(?:^|[ /])outframe +([^|&#]*)", line.split(" # ")[0]):
            name, *words = shlex.split(arguments.replace("train NAME", "train fgt"))
            parse(name, words)
    for span in re.findall(r"`([^`]+)`", prose(page)):
        if command := re.match(r"outframe ([a-z]+)", span):
            assert command[1] in COMMANDS
        # The figures also name the options of benchmarks.
        if command or (span.startswith("--") and page != "docs/figures.md"):
            assert set(re.findall(r"--[a-z-]+", span)) <= OPTIONS | {"--help", "--version"}, span
    for extras in re.findall(r'"\.\[([a-z,]+)\]"', read(page)):
        for extra in extras.split(","):
            assert f"\n{extra} = [" in read("pyproject.toml")


def test_every_option_is_in_the_manual():
    named = set(re.findall(r"--[a-z-]+", "".join(map(read, PAGES))))
    assert OPTIONS - named == {"--output", "--browser"}  # written -o, and the default


@pytest.mark.parametrize("page", PAGES)
def test_python_examples_import_what_exists(page):
    for language, code in BLOCK.findall(read(page)):
        for node in ast.walk(ast.parse(code if language == "python" else "")):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("outframe"):
                try:
                    exec(ast.unparse(node), {})
                except OutframeError as error:
                    pytest.skip(str(error))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https://)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
    assert page == "README.md" or f"]({page})" in read("README.md")
