import shutil

import pytest
from ui.browsing import Tab

FLAGS = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync"""
PATIENCE = 600_000  # milliseconds; a first job compiles its engine, perhaps on a busy machine


@pytest.fixture(scope="package")
def address():
    for module in ("fastapi", "uvicorn"):
        pytest.importorskip(module, reason="needs the ui extra")
    from outframe.ui import serving

    with serving() as served:
        yield served


@pytest.fixture(scope="package")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    playwright.expect.set_options(timeout=PATIENCE)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=FLAGS.split(), timeout=PATIENCE)


@pytest.fixture
def new_tab(address, browser):
    """Opens tabs of a new profile. The test fails if a script does, or asks another host."""
    faults = []

    def open_tab(at=address):
        page = context.new_page()
        page.on("request", lambda it: it.url.startswith(f"{at}/") or faults.append(it.url))
        page.goto(at)
        page.get_by_text("Open a video to begin").wait_for()
        return Tab(page)

    with browser.new_context(viewport={"width": 1100, "height": 680}) as context:
        context.set_default_timeout(PATIENCE)
        context.on("console", lambda it: "Security Policy" in it.text and faults.append(it.text))
        context.on("weberror", lambda it: faults.append(it.error))
        context.on("dialog", lambda it: (faults.append(it.message), it.dismiss()))
        yield open_tab
    assert not faults
