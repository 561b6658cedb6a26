import os
from unittest.mock import patch

import pytest
from cli.commands import outframe


@pytest.mark.parametrize(
    ("given", "policy"), [({}, "PASSIVE"), ({"OMP_WAIT_POLICY": "ACTIVE"}, "ACTIVE")]
)
def test_idle_threads_sleep_unless_the_user_chose(given, policy):
    with patch.dict(os.environ, given, clear=True):
        outframe("--version")
        assert os.environ["OMP_WAIT_POLICY"] == policy
