import pytest

from outframe import OutframeError
from outframe.selection import Selector


@pytest.fixture(scope="session")
def selector():
    """At sides that suit the stage's small pictures, for a fifth of the time."""
    try:
        selector = Selector(device="cpu")
    except OutframeError as error:
        pytest.skip(f"needs SAM 2.1: {error}")
    selector.sam.full_side, selector.sam.tracking_side = 448, 224
    return selector
