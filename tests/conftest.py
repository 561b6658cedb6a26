import os
from pathlib import Path

import pytest
from hypothesis import settings

# Tests run side by side, where PyTorch's threads would spend most of their time waiting.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Third-party footage and reference outputs, kept beside the checkout and never in it."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the third-party material in ../shared")
    return folder


@pytest.fixture(autouse=True)
def _no_progress_lines(monkeypatch):
    """They are logged only by a slow run, such as one that has to compile."""
    monkeypatch.setattr("outframe.cli.progress._LOG_SECONDS", float("inf"))
