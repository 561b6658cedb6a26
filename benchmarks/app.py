"""How quickly `outframe ui` answers, measured in Chromium.

    python benchmarks/app.py VIDEO [X,Y]

It times start-up and opening; jumping about and stepping with a selection shown; a preview; and
Cancel. The selection is a brushed logo that begins at frame 1, and the object at X,Y of frame 0.
"""

import random
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import psutil
from playwright.sync_api import Page, sync_playwright

FLAGS = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update"
# Milliseconds until another picture is on the stage, and until it is the very frame.
SEEK = """async (frame) => {
  const [{ state }, { seek }, { caughtUp }] = await Promise.all(
    ["store", "playback", "frames"].map((name) => import(`/static/js/${name}.js`)),
  );
  const [started, before] = [performance.now(), state.shown.frame];
  const pen = document.querySelector("canvas").getContext("2d");
  const elapsed = () => (pen.getImageData(0, 0, 1, 1), performance.now() - started);
  seek(frame);
  while (state.shown.frame === before) await new Promise((resolve) => setTimeout(resolve, 1));
  const first = elapsed();
  await caughtUp();
  return [first, elapsed()];
}"""
ACT = "async ([name, details]) => (await import('/static/js/server.js')).act(name, details)"
VIDEO = "async () => (await import('/static/js/store.js')).state.project.video"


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
                measure(page, address, Path(sys.argv[1]), psutil.Process(app.pid))
        finally:
            app.terminate()


def measure(page: Page, address: str, video: Path, app: psutil.Process) -> None:
    def timed(name: str, action: Callable[[], object], until: str) -> None:
        started = time.perf_counter()
        action()
        page.locator(until).first.wait_for()
        print(f"  {name} {time.perf_counter() - started:.2f} s")

    print(video.name)
    timed("page", lambda: page.goto(address), "text=Open a video to begin")
    timed("open", lambda: page.set_input_files("#chooser", video), "#stage[aria-busy=false]")
    facts = page.evaluate(VIDEO)
    timed("select", lambda: select(page, facts["size"]), "#items:not(:has([aria-busy=true]))")
    while app.cpu_percent(0.5) > 10:  # the outlines are still being made
        pass
    scrub(page, facts["frames"], app)
    timed("preview", page.get_by_role("button", name="Preview").click, "text=The full run")
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_text("Filling").wait_for()
    timed("cancel", lambda: page.evaluate(ACT, ["cancel"]), "text=Cancelled.")


def select(page: Page, size: list[int]) -> None:
    width, height = size
    points = [[width * 8 // 10, height // 10], [width * 9 // 10, height // 10]]
    stroke = {"points": points, "width": width // 20}
    page.evaluate(ACT, ["paint", {"stroke": stroke, "frame": 0}])
    page.evaluate(ACT, ["trim", {"id": 1, "first": 1}])
    for x, y in (map(int, text.split(",")) for text in sys.argv[2:]):
        page.evaluate(ACT, ["click", {"x": x, "y": y, "frame": 0, "how": "new"}])


def scrub(page: Page, frames: int, app: psutil.Process) -> None:
    targets = random.Random(0).sample(range(1, frames - 21), 10)
    steps = range(targets[-1] + 1, targets[-1] + 21)
    for name, numbers in (("jump", targets), ("step", steps)):
        before = processor_seconds()
        first, exact = zip(*(page.evaluate(SEEK, number) for number in numbers), strict=True)
        spent = 1000 * (processor_seconds() - before) / len(numbers)
        print(
            f"  {name}: a picture after {statistics.median(first):.0f} ms and the very frame after "
            f"{statistics.median(exact):.0f} ms (medians; at most {max(exact):.0f} ms), "
            f"with {spent:.0f} ms of processor time in the app and the browser"
        )
    print(f"  memory {app.memory_info().rss // 2**20} MB")


def processor_seconds() -> float:
    return sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children(recursive=True))


if __name__ == "__main__":
    main()
