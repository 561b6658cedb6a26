"""Kernels on machines and in situations that Numba's defaults do not allow for."""

import ctypes
import gc
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import outframe
from outframe.common.jit import kernel
from outframe.common.progress import COMPILING, FILLING, remarking_on_compiling

HELPER = "from outframe.common.jit import inline\n@inline\ndef answer():\n    return {}\n"
USER = (
    "from outframe.common.jit import kernel\nfrom outframe.trial.helper import answer\n"
    "@kernel\ndef ask():\n    return answer()\n"
)


@pytest.fixture
def trial(tmp_path):
    """A folder of kernels in a copy of the package."""
    package = tmp_path / "outframe"
    shutil.copytree(
        Path(outframe.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    (folder := package / "trial").mkdir()
    (folder / "helper.py").write_text(HELPER.format(1))
    (folder / "user.py").write_text(USER)
    return folder


def ask(trial, **settings):
    """The kernel's answer in a new process, and whether it came from the cache."""
    code = "from outframe.trial.user import ask; print(ask(), len(ask.stats.cache_hits))"
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    settings = inherited | {"PYTHONPATH": str(trial.parents[1])} | settings
    return subprocess.check_output([sys.executable, "-Bc", code], env=settings, text=True).split()


def test_a_change_to_an_inlined_helper_is_not_served_from_the_cache(trial):
    assert [ask(trial), ask(trial)] == [["1", "0"], ["1", "1"]]
    (trial / "helper.py").write_text(HELPER.format(2))
    assert ask(trial) == ["2", "0"]
    assert len(list(trial.rglob("*.nbc"))) == 1
    (trial / "unrelated.py").write_text(USER)
    assert ask(trial) == ["2", "1"]


def test_processes_that_compile_for_other_types_at_once_do_not_swap_their_code(
    tmp_path, monkeypatch
):
    def twice(number):
        return 2 * number

    for name, number in ("one", 3), ("other", 0.25):  # neither sees what the other has saved
        monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / name))
        kernel(twice)(number)
    for code in (tmp_path / "one").rglob("*.nbc"):
        shutil.copy(code, tmp_path / "other" / code.parent.name)
    loaded = kernel(twice)
    assert (loaded(0.25), len(loaded.stats.cache_hits)) == (0.5, 1)


def test_kernels_run_where_nothing_can_be_written(trial):
    (blocked := trial / "__pycache__").touch()  # unlike permissions, this stops root too
    home = {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked), "LOCALAPPDATA": str(blocked)}
    assert [ask(trial, **home), ask(trial, **home)] == [["1", "0"]] * 2


def test_progress_tells_of_compiling_but_not_of_loading(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    heard = []

    def hear(done, total):
        heard.append((done.stage.title, done, total, done.stage.remark))

    def twice(number):
        return 2 * number

    with remarking_on_compiling(hear) as progress:
        for count in 3, 4:
            FILLING.report(progress, count, 9)
            assert kernel(twice)(count) == 2 * count
    assert heard == [("Filling", 3, 9, ""), ("Filling", 3, 9, COMPILING), ("Filling", 4, 9, "")]


def test_other_users_of_numba_can_share_what_a_kernel_compiled(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    helper = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)(lambda n: np.ones(n).size)
    assert kernel(lambda n: helper(n))(3) == 3
    assert numba.njit(lambda n: helper(n) + 1)(3) == 4
    assert gc.isenabled()


@kernel
def _after_ctrl_c(interrupt):
    interrupt()
    return np.zeros(1), np.zeros(1)


def test_ctrl_c_during_a_kernel_is_a_keyboard_interrupt():
    interrupt = ctypes.CFUNCTYPE(None)(("PyErr_SetInterrupt", ctypes.pythonapi))
    _after_ctrl_c(ctypes.CFUNCTYPE(None)(lambda: None))  # compiles
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a CI may ignore it
    try:
        with pytest.raises(KeyboardInterrupt):
            _after_ctrl_c(interrupt)
    finally:
        signal.signal(signal.SIGINT, previous)
