"""Using the app as a person does."""

import shutil
import subprocess
from contextlib import chdir

import cv2
import numpy as np
from cli.commands import outframe


class Tab:
    def __init__(self, page):
        self.page = page
        self.status, self.command = page.locator("#status"), page.locator("#command code")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def choose(self, label):
        """Click a radio button or a checkbox, and wait until the server has taken it in."""
        revision = "document.querySelector('outframe-viewer').scene.revision"
        before = self.page.evaluate(revision)
        self.page.get_by_label(label, exact=True).click()
        self.page.wait_for_function(f"{revision} > {before}")

    def open(self, path):
        with self.page.expect_file_chooser() as chooser:
            self.page.locator("#choose:visible, #open:visible").click()
        chooser.value.set_files(path)
        self.page.locator("#name", has_text=path.name).wait_for()
        self.scrub(0)

    def scrub(self, frame):
        self.page.locator("#scrub").fill(str(frame))
        self.wait_for_frame(frame)

    def wait_for_frame(self, frame):
        self.page.locator(f"outframe-viewer[data-shown='{frame}']").wait_for()

    def stage(self):
        """Where the source's top left corner is on the canvas, and the scale."""
        return self.page.locator("outframe-viewer").evaluate(
            "({ stage }) => [stage.x, stage.y, stage.scale]"
        )

    def on_screen(self, x, y):
        box, (left, top, scale) = self.page.locator("canvas").bounding_box(), self.stage()
        return box["x"] + left + scale * (x + 0.5), box["y"] + top + scale * (y + 0.5)

    def drag(self, start, *path, button="left"):
        self.page.mouse.move(*self.on_screen(*start))
        self.page.mouse.down(button=button)
        for point in path:
            self.page.mouse.move(*self.on_screen(*point))
        self.page.mouse.up(button=button)

    def seen(self, size, margins=(0, 0)):
        """What the screen shows of a picture of this size, as RGB of that size."""
        self.page.wait_for_function("!document.querySelector('outframe-viewer').loading")
        shot = np.frombuffer(self.page.locator("canvas").screenshot(), np.uint8)
        left, top, scale = self.stage()
        origin = np.add((left, top), scale * (0.5 - np.array(margins))) - 0.5
        matrix = np.column_stack([np.eye(2) * scale, origin])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        picture = cv2.imdecode(shot, cv2.IMREAD_COLOR_RGB)
        return cv2.warpAffine(picture, matrix, size, flags=flags).astype(int)

    def save(self, link, folder):
        with self.page.expect_download() as download:
            link.click()
        download.value.save_as(path := folder / download.value.suggested_filename)
        return path

    def run_and_download(self, folder):
        self.press("Run")
        self.status.locator(".download, .fault").wait_for()
        assert not self.status.locator(".fault").count(), self.status.inner_text()
        return self.save(self.status.get_by_role("link", name="Download"), folder)

    def run_the_command(self, folder, source):
        """Download what the command line reads, and run it with the words a shell makes of it."""
        folder.mkdir()
        shutil.copy(source, folder)
        for link in self.page.locator("#command a").all():
            self.save(link, folder)
        script = f"outframe() {{ printf '%s\\0' \"$@\"; }}; {self.command.text_content()}"
        words = subprocess.run(["sh", "-c", script], capture_output=True, text=True, cwd=folder)
        with chdir(folder):
            status, _, error = outframe(*words.stdout.split("\0")[:-1])
        assert status == 0, error
