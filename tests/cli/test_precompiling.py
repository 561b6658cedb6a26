import json
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path

import cv2
import numba
import numpy as np
import psutil
import pytest

from outframe.cli import precompiling
from outframe.common.jit import kernel
from outframe.motion.flow import Matches

LISTED = json.loads(precompiling.KERNELS.read_bytes())


def test_the_list_of_kernels_is_up_to_date():
    script = Path(__file__).parents[2] / "benchmarks/list_kernels.py"
    for job, kernels in json.loads(subprocess.check_output([sys.executable, script])).items():
        assert sorted(map(str, kernels)) == sorted(map(str, LISTED[job])), f"Run {script}"


def test_listed_types_are_those_that_numba_gives_the_arguments():
    planes = [np.zeros((2,) * axes, np.float32) for axes in (3, 3, 2)]
    record = {"outframe.motion.flow:Matches": ["float32[3]", "float32[3]", "float32[2]"]}
    listed = [record, ["int64", "int64"], "boolean[1]", "float64"]
    value = Matches(*planes), (1, 2), np.zeros(3, bool), 0.5
    assert precompiling.numba_type(listed) == numba.typeof(value)


@pytest.fixture
def cold(tmp_path, monkeypatch):
    """An empty cache on a machine of three cores. Gives the processes that have started since."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cv2, "getNumThreads", lambda: 3)
    earlier = set(psutil.Process().children())
    return lambda: set(psutil.Process().children()) - earlier


@pytest.mark.parametrize(("command", "count"), [("inpaint", 2), ("train", 0)])
def test_helpers_start_at_the_first_compilation_and_end_with_the_command(cold, command, count):
    with precompiling.compiling_on_all_cores(command):
        assert not cold()
        for number in 1, 0.5:
            kernel(lambda it: it)(number)
            assert len(cold()) == count
    assert not cold()


def test_helpers_leave_the_last_kernels_in_the_cache(cold, tmp_path):
    (tmp_path / "json.py").write_text("raise SystemExit")  # a user's, which they must not import
    last = [name for name, _ in LISTED["expand"][-2:]]
    with chdir(tmp_path), precompiling.compiling_on_all_cores("demo"):
        kernel(lambda: 0)()
        for name in last:
            while not any(tmp_path.rglob(name.replace(":", ".") + "-*.nbc")):
                assert any(it.status() != psutil.STATUS_ZOMBIE for it in cold())
                time.sleep(0.1)
