"""How quickly `outframe ui` answers, measured in Chromium.

    python benchmarks/app.py VIDEO

It times start-up, opening, jumping about, stepping, and the preview of a brushed logo's removal.
"""

import random
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

FLAGS = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update"
# Milliseconds until another picture is on the stage, and until it is the very frame.
SEEK = """async (viewer, frame) => {
  const started = performance.now(), before = viewer.shown;
  viewer.seek(frame);
  while (viewer.shown === before) await new Promise((resolve) => setTimeout(resolve, 2));
  const first = performance.now() - started;
  await viewer.loading;
  return [first, performance.now() - started];
}"""


def main() -> None:
    started = time.perf_counter()
    command = [sys.executable, "-m", "outframe", "ui", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as app:
        try:
            address = app.stdout.readline().split()[-1]
            print(f"start-up {time.perf_counter() - started:.1f} s")
            with sync_playwright() as driver:
                path = shutil.which("chromium")
                browser = driver.chromium.launch(executable_path=path, args=FLAGS.split())
                page = browser.new_page(viewport={"width": 1366, "height": 768})
                page.set_default_timeout(600_000)
                measure(page, address, Path(sys.argv[1]), app.pid)
        finally:
            app.terminate()


def measure(page: Page, address: str, video: Path, pid: int) -> None:
    def timed(name: str, action, until: str) -> None:
        started = time.perf_counter()
        action()
        page.locator(until).wait_for()
        print(f"  {name} {time.perf_counter() - started:.1f} s")

    print(video.name)
    timed("page", lambda: page.goto(address), "text=Open a video to begin")
    timed("open", lambda: page.set_input_files("input#video", video), "[data-shown='0']")
    viewer, last = page.locator("outframe-viewer"), int(page.get_attribute("#scrub", "max"))
    before = resident(pid)
    targets = random.Random(0).sample(range(last - 30), 10)
    first, exact = zip(*(viewer.evaluate(SEEK, frame) for frame in targets), strict=True)
    steps = [viewer.evaluate(SEEK, targets[-1] + step)[1] for step in range(1, 21)]
    for name, times in (("jump, a picture", first), ("jump, exact", exact), ("step", steps)):
        print(f"  {name}: median {statistics.median(times):.0f} ms, most {max(times):.0f} ms")
    print(f"  memory {before} MB after opening, {resident(pid)} MB after scrubbing")
    with page.expect_response("**/run/predict*"):
        page.get_by_label("Brush", exact=True).click()
    page.wait_for_function("document.querySelector('outframe-viewer').scene.tool == 'brush'")
    page.mouse.move(800, 150)
    page.mouse.down()
    page.mouse.move(900, 150)
    page.mouse.up()
    timed("preview", page.get_by_role("button", name="Preview").click, "text=The full run")


def resident(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) // 1024


if __name__ == "__main__":
    main()
