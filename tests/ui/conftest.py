import shutil
from contextlib import ExitStack

import pytest
from ui.browsing import Tab

FLAGS = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync"""
PATIENCE = 600_000  # milliseconds; a first job compiles its engine, perhaps on a busy machine
WINDOW = {"width": 1000, "height": 640}
CLOSE_ALL = """async () => {
  const { send, synced } = await import("/static/js/server.js");
  const { state, update } = await import("/static/js/store.js");
  await synced();
  for (const { id } of state.projects) await send(`/projects/${id}`, { method: "DELETE" });
  update({ notices: [] });
}"""


@pytest.fixture(scope="session")
def app_scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("app")


@pytest.fixture(scope="session")
def address(app_scratch):
    for module in ("fastapi", "uvicorn"):
        pytest.importorskip(module, reason="needs the ui extra")
    from outframe.ui import serving

    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("tempfile.tempdir", str(app_scratch))
            served = stack.enter_context(serving())
        yield served


@pytest.fixture(scope="session")
def faults():
    """Scripts that fail, dialogs, and requests to other hosts."""
    return []


@pytest.fixture(scope="session")
def new_page(faults):
    """Opens pages, all in one window: a new one takes a second."""
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    playwright.expect.set_options(timeout=PATIENCE)

    def open_page(at):
        page = window.new_page()
        page.on("request", lambda it: it.url.startswith((at, "data:")) or faults.append(it.url))
        page.on("console", lambda it: "Security Policy" in it.text and faults.append(it.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda it: (faults.append(it.message), it.dismiss()))
        page.goto(at)
        return page

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=chromium, args=FLAGS.split(), timeout=PATIENCE
        )
        window = browser.new_context(viewport=WINDOW, reduced_motion="reduce")
        window.set_default_timeout(PATIENCE)
        yield open_page


@pytest.fixture(scope="session")
def first_tab(address, new_page):
    return Tab(new_page(f"{address}/"))


@pytest.fixture
def tab(first_tab, faults):
    """The app, with no video open. Loading it anew for each test would take too long."""
    page = first_tab.page
    yield first_tab
    for other in page.context.pages[1:]:
        other.close()
    page.context.set_offline(False)
    page.set_viewport_size(WINDOW)
    page.evaluate(CLOSE_ALL)
    found, faults[:] = faults[:], []
    assert not found
