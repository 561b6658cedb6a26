"""Sharing a first run's compilation among the cores, as Numba compiles on one in a process.

`kernels.json` lists a usual job's kernels in the order of use, with their types. Helper processes
compile them into the cache from the last one back, until they meet the job.
`benchmarks/list_kernels.py` writes the list. One that is out of date only saves less time.
"""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from subprocess import DEVNULL, Popen
from typing import Any

from outframe.common.progress import on_compiling

KERNELS = Path(__file__).with_name("kernels.json")
_JOBS = {"inpaint": "inpaint"} | dict.fromkeys(("expand", "demo", "perceive", "node"), "expand")
_MOST_HELPERS = 4  # as each compiles again what all kernels share


@contextmanager
def compiling_on_all_cores(command: str | None) -> Iterator[None]:
    """Start the command's helpers if it has to compile, and end them with it."""
    job, helpers = _JOBS.get(command or ""), list[Popen[bytes]]()

    @cache
    def start() -> None:
        import cv2

        count = min(cv2.getNumThreads() - 1, _MOST_HELPERS) if job else 0
        for index in range(count):
            code = f"from {__name__} import compile_share; compile_share{job, index, count}"
            line = sys.executable, "-Pc", code  # -P: import nothing from the user's folder
            with suppress(OSError):  # the job can do without
                helpers.append(Popen(line, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL))

    try:
        with on_compiling(start):
            yield
    finally:
        for helper in helpers:
            helper.kill()
            helper.wait()


def numba_type(listed: Any) -> Any:
    """A list is a tuple, and {"module:Class": [...]} a named one. "uint8[2]" has two axes."""
    import numba

    if isinstance(listed, list):
        return numba.types.BaseTuple.from_types(list(map(numba_type, listed)))
    if isinstance(listed, dict):
        ((name, fields),) = listed.items()
        return numba.types.BaseTuple.from_types(list(map(numba_type, fields)), resolve_name(name))
    name, _, axes = listed.rstrip("]").partition("[")
    scalar = getattr(numba.types, name)
    return numba.types.Array(scalar, int(axes), "C") if axes else scalar


def compile_share(job: str, index: int, count: int) -> None:
    for name, arguments in json.loads(KERNELS.read_bytes())[job][::-1][index::count]:
        resolve_name(name).compile(tuple(map(numba_type, arguments)))
