"""Compiling hot loops."""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from outframe.common.compiling import economically
from outframe.common.progress import announce_compiling

F = TypeVar("F", bound=Callable[..., Any])

unsigned: Any = np.uintp  # such an index spares the check for a negative one

# NaN marks missing pixels throughout, so the flags that assume finite values stay off.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz", "afn"}
_OPTIONS = {"fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}
_IMPORT = re.compile(r"^from (outframe\S*) import (\([^)]*|.*)", re.MULTILINE)


@cache
def _sources(file: str) -> frozenset[str]:
    """The text of a module, and of each of ours that it imports, directly or through others."""
    text = Path(file).read_text("utf-8")
    modules = (
        sys.modules.get(f"{package}.{member}") or sys.modules[package]
        for package, members in _IMPORT.findall(text)
        for member in re.findall(r"\w+", members)
    )
    return frozenset([text]).union(*(_sources(str(module.__file__)) for module in modules))


@cache
def _digest(file: str) -> str:
    return _hashed("".join(sorted(_sources(file))))


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class _Files(IndexDataCacheFile):  # type: ignore[misc]
    """Named by what they hold. Numba numbers them, so two processes may swap their code."""

    def _name_of(self, key: object) -> str:
        return f"{Path(self._index_name).stem}.{_hashed(repr((key, self._version)))}.nbc"

    def save(self, key: object, data: object) -> None:
        self._save_data(self._name_of(key), data)

    def load(self, key: object) -> object:
        try:
            return self._load_data(self._name_of(key))
        except OSError:
            return None


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache looks only at a kernel's file, and misses a change to what it inlines."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._current = f"{self._name}-{_digest(function.__code__.co_filename)}"
        base = f"{self._current}.{sys.implementation.cache_tag}"
        self._cache_file = _Files(self.cache_path, base, None)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would load its whole compiler too, which takes half a second.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, *args: Any) -> None:
        with suppress(OSError):  # a full disk only costs the next run its compilation
            for file in Path(self.cache_path).glob(f"{self._name}-*"):
                if not file.name.startswith(self._current):
                    file.unlink(missing_ok=True)
            super().save_overload(*args)


class _Compiler(Compiler):  # type: ignore[misc]
    """Numba makes one only for what its cache lacks."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        announce_compiling()
        with economically():
            return super().compile_extra(function)


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    def enable_caching(self) -> None:
        with suppress(RuntimeError):  # there is no folder to write to
            self._cache = _Cache(self.py_func)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().__call__(*args, **kwargs)
        except SystemError as error:
            # Numba wraps what a signal handler raises while it builds a kernel's result.
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None


def kernel(function: F) -> F:
    """Compile a loop that is called from Python. It releases the GIL and is cached on disk.

    A first run pays for each combination of argument types, and dearly for array expressions
    and for assigning an array or a tuple to a slice.
    """
    options = {"nopython": True, "nogil": True, **_OPTIONS}
    compiled = _Kernel(function, targetoptions=options, pipeline_class=_Compiler)
    compiled.enable_caching()
    return cast(F, compiled)


def inline(function: F) -> F:
    """Compile a small helper that only kernels call."""
    options = {"forceinline": True, "no_cpython_wrapper": True}
    return cast(F, numba.njit(_nrt=False, **options, **_OPTIONS)(function))
