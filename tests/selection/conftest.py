import pytest

from outframe import OutframeError
from outframe.selection import Selector


@pytest.fixture(scope="session")
def selector():
    try:
        return Selector(device="cpu")
    except OutframeError as error:
        pytest.skip(f"needs SAM 2.1: {error}")
