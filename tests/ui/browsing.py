"""Using the app as a person does. Every step waits for the state that it needs."""

import shutil
import subprocess
from base64 import b64decode
from contextlib import chdir

import cv2
import numpy as np
from cli.commands import outframe

LISTS = "camera", "codec", "painter", "suffix"
SETTLED = "body:has(#status[aria-busy=false]):is(.empty, :has(#stage[aria-busy=false]))"
# Where the source's top left corner is on the canvas, and the scale.
VIEWPORT = """async () => {
  const { state } = await import("/static/js/store.js");
  const canvas = document.querySelector("canvas");
  while (`${state.stageSize}` !== `${[canvas.clientWidth, canvas.clientHeight]}`) {
    await new Promise(requestAnimationFrame);
  }
  const { x, y, scale } = (await import("/static/js/viewport.js")).viewport();
  return [x, y, scale];
}"""
DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


class Tab:
    def __init__(self, page):
        self.page = page
        page.get_by_text("Open a video to begin").wait_for()
        self.hint, self.notices = page.locator("#hint"), page.locator("#notices")
        self.command, self.note = page.locator("#command code"), page.locator("#note")
        self.task = page.locator("#task")
        self.items, self.results = page.locator("#items li"), page.locator("#results li")

    def settle(self):
        """Wait until the server has taken everything in, and the stage shows it."""
        self.page.locator(SETTLED).wait_for()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()
        self.settle()

    def key(self, key):
        self.page.keyboard.press(key)
        self.settle()

    def choose(self, label):
        """Click a radio button or a checkbox."""
        self.page.get_by_label(label, exact=True).click()
        self.settle()

    def field(self, name):
        return self.page.locator(f"[name={name}]")

    def fault(self, name):
        return self.page.locator(f"[data-fault={name}]")

    def set(self, **values):
        for name, value in values.items():
            field = self.field(name)
            (field.select_option if name in LISTS else field.fill)(str(value))
        self.settle()

    def enter(self, field, value):
        field.fill(str(value))
        field.press("Enter")
        self.settle()

    def give(self, button, path):
        with self.page.expect_file_chooser() as chooser:
            self.page.locator(f"[data-choose={button}]:visible").click()
        chooser.value.set_files(path)

    def open(self, path):
        self.give("video", path)
        self.wait_for_video(path.name)

    def wait_for_video(self, name):
        self.page.locator("#name").get_by_text(name, exact=True).wait_for()
        self.settle()

    def drop(self, path):
        self.page.evaluate(DROP, [path.name, list(path.read_bytes())])
        self.settle()

    def scrub(self, frame):
        self.enter(self.page.locator("#frame"), frame)

    def on_screen(self, x, y):
        box = self.page.locator("canvas").bounding_box()
        left, top, scale = self.page.evaluate(VIEWPORT)
        return box["x"] + left + scale * (x + 0.5), box["y"] + top + scale * (y + 0.5)

    def drag(self, start, *path, button="left", settle=True):
        points = [self.on_screen(*point) for point in (start, *path)]
        self.page.mouse.move(*points[0])
        self.page.mouse.down(button=button)
        for point in points[1:]:
            self.page.mouse.move(*point)
        self.page.mouse.up(button=button)
        if settle:
            self.settle()

    def seen(self, size, margins=(0, 0)):
        """What the canvas shows of a picture of this size, as RGB of that size."""
        self.page.mouse.move(0, 0)  # or the brush would be drawn
        self.settle()
        left, top, scale = self.page.evaluate(VIEWPORT)
        self.settle()  # as a stage of another size may fetch another picture
        encoded = self.page.locator("canvas").evaluate("canvas => canvas.toDataURL()")
        shot = np.frombuffer(b64decode(encoded.partition(",")[2]), np.uint8)
        origin = np.add((left, top), scale * (0.5 - np.array(margins))) - 0.5
        matrix = np.column_stack([np.eye(2) * scale, origin])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        picture = cv2.imdecode(shot, cv2.IMREAD_COLOR)[..., ::-1]
        return cv2.warpAffine(picture, matrix, size, flags=flags).astype(int)

    def tinted(self, frame):
        """Where the selection is drawn over a frame. JPEG and scaling disturb thin edges too."""
        change = np.abs(self.seen(frame.shape[1::-1]) - frame).max(axis=2)
        return cv2.medianBlur(change.astype(np.uint8), 5) > 25

    def brush_the_logo(self):
        self.choose("Brush")
        self.set(brush=9)
        self.drag((129, 21), (161, 21), (161, 28), (129, 28), (129, 35), (161, 35))
        assert "--mask" in self.command.text_content()

    def wait_for_tracking(self):
        self.settle()
        self.page.locator("#items li[aria-busy=true]").wait_for(state="detached")
        self.settle()

    def save(self, link, folder):
        with self.page.expect_download() as download:
            link.click()
        download.value.save_as(path := folder / download.value.suggested_filename)
        return path

    def wait_for_task(self):
        self.task.wait_for(state="hidden")
        self.settle()
        assert not self.notices.locator(".fault").count(), self.notices.inner_text()

    def preview(self):
        self.button("Preview 1 s").click()  # it then plays, and so may never settle
        self.button("Pause").or_(self.notices.locator(".fault")).click()
        self.wait_for_task()

    def run_and_download(self, folder):
        self.press("Run")
        self.wait_for_task()
        return self.save(self.results.first.get_by_role("link", name="Download"), folder)

    def download_inputs(self, folder):
        return [self.save(link, folder) for link in self.page.locator("#inputs a").all()]

    def run_the_command(self, folder, source):
        """Download what the command line reads, and run it with the words a shell makes of it."""
        folder.mkdir(exist_ok=True)
        shutil.copy(source, folder)  # a browser changes an awkward name
        self.download_inputs(folder)
        script = f"outframe() {{ printf '%s\\0' \"$@\"; }}; {self.command.text_content()}"
        words = subprocess.run(["sh", "-c", script], capture_output=True, text=True, cwd=folder)
        with chdir(folder):
            status, _, error = outframe(*words.stdout.split("\0")[:-1])
        assert status == 0, error
