"""Sparing Numba work that makes no kernel faster.

This leans on Numba's private names. Without it, kernels give the same and only compile slower.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

# How the symbols of compiled functions begin, and of the wrappers through which Python calls them.
_COMPILED, _WRAPPER = "_ZN", "_ZN7cpython"


class _ThriftyLibrary(JITCodeLibrary):  # type: ignore[misc]
    """One function, with its wrapper and all that it calls."""

    def add_ir_module(self, module: Any) -> None:
        for function in _defined_in(module):
            if function.name.startswith(_WRAPPER):  # long, and it only unpacks the arguments
                function.attributes |= {"noinline", "optnone"}
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        functions = _defined_in(self._final_module)
        own = [it.name for it in functions if it.linkage == Linkage.external]
        if not own or any(it.startswith(_WRAPPER) or not it.startswith(_COMPILED) for it in own):
            super()._optimize_final_module()
            return
        # Only compiled code can call it, which takes a copy. So it needs no machine code itself.
        for function in functions:
            if function.linkage == Linkage.external:
                function.linkage = Linkage.linkonce_odr
        self._shared_module = self._final_module.clone()
        for function in functions:
            function.linkage = Linkage.available_externally


def _defined_in(module: Any) -> list[Any]:
    return [it for it in module.functions if not it.is_declaration]


@contextmanager
def economically() -> Iterator[None]:
    """Compile in this block. Other users of Numba in the process wait for its end."""
    with global_compiler_lock:
        codegen = cpu_target.target_context.codegen()
        library, collects = codegen._library_class, gc.isenabled()
        gc.disable()  # or it searches the growing heap over and over
        codegen._library_class = _ThriftyLibrary
        try:
            yield
        finally:
            codegen._library_class = library
            if collects:
                gc.enable()
