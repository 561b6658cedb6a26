from importlib.util import find_spec

import pytest


@pytest.fixture(scope="package")
def address():
    if not find_spec("gradio"):  # the app imports it, once it has cleared its variables
        pytest.skip("needs the ui extra")
    from outframe.ui import serving

    with serving() as served:
        yield served
