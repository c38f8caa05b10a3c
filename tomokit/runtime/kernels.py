"""Numba kernels that start in milliseconds.

Importing Numba and loading from its cache costs half a second a process, and that cache is neither locked nor
checked. So a kernel is compiled once to a self-contained C function, whose machine code is stored under a hash of
its sources and the CPU, and later processes load it without Numba. In return a kernel takes only the arrays of
`arrays.py`, ints, floats and bools, and neither allocates nor raises: its caller passes outputs and scratch space.
Kernels release the GIL. With TOMOKIT_BOUNDSCHECK=1 they run as ordinary Numba functions that check every index.
"""

import ctypes
import functools
import hashlib
import inspect
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from subprocess import DEVNULL
from typing import Any, Generic, ParamSpec, TypeVar, get_args

import numpy as np

from tomokit.runtime import cache
from tomokit.runtime.threads import thread_count

P = ParamSpec("P")
R = TypeVar("R")

SCALARS: dict[type, Any] = {int: ctypes.c_int64, float: ctypes.c_double, bool: ctypes.c_int64}
_loading = threading.Lock()


class Inline(Generic[P, R]):
    """A helper that is compiled into the kernels that call it. Called from Python, it runs as plain Python."""

    def __init__(self, function: Callable[P, R]) -> None:
        self.function = function
        self.reorder = False
        functools.update_wrapper(self, function)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def globals_used(self) -> dict[str, Any]:
        known = self.function.__globals__
        return {name: known[name] for name in self.function.__code__.co_names if name in known}

    def ingredients(self) -> Iterator[bytes]:
        """Everything whose change must lead to a new compilation."""
        yield _source(self.function.__code__.co_filename)
        for value in self.globals_used().values():
            if isinstance(value, Inline):
                yield from value.ingredients()
            elif isinstance(value, int | float | tuple):
                yield repr(value).encode()


class Kernel(Inline[P, R]):
    """A function compiled on first use for the one signature that its annotations give."""

    def __init__(self, function: Callable[P, R], reorder: bool) -> None:
        super().__init__(function)
        self.reorder = reorder
        self.name = f"{function.__module__}.{function.__name__}"
        hints = inspect.get_annotations(function, eval_str=True)
        self.result = hints.pop("return")
        self.parameters = {name: get_args(hint)[1:] or hint for name, hint in hints.items()}
        self._entry: Callable[..., Any] | None = None
        self._ahead: subprocess.Popen[bytes] | None = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        flat: list[Any] = []
        value: Any
        for (name, kind), value in zip(self.parameters.items(), args, strict=True):
            if not isinstance(kind, tuple):
                flat.append(kind(value))
            elif value.dtype == kind[0] and value.ndim == kind[1] and value.flags.c_contiguous:
                flat.append(value.ctypes.data)
                flat += value.shape
            else:
                raise TypeError(f"{self.name}: `{name}` must be contiguous {np.dtype(kind[0])} with {kind[1]} axes")
        entry = self._entry or self.load()
        return entry(*args) if _CHECK_BOUNDS else entry(*flat)

    def load(self) -> Callable[..., Any]:
        """Fetch the machine code from the cache, or compile and store it."""
        with _loading:
            if self._entry is None:
                self._entry = _compiler().checked(self) if _CHECK_BOUNDS else self._link()
            return self._entry

    def compile_ahead(self) -> None:
        """If the cache lacks this kernel and a CPU is free, have another process compile it meanwhile."""
        if not (self._entry or self._ahead or _CHECK_BOUNDS) and thread_count() > 1 and not cache.read(self._key()):
            program = [sys.executable, "-P", "-c", f"import {self.function.__module__}; {self.name}.load()"]
            self._ahead = subprocess.Popen(program, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)

    def _key(self) -> str:
        recipe = [_host().encode(), _source(str(Path(__file__).with_name("compiler.py"))), *self.ingredients()]
        return f"{self.name}-{hashlib.sha256(b'|'.join(recipe)).hexdigest()[:24]}"

    def _link(self) -> Callable[..., Any]:
        import llvmlite.binding as llvm

        if self._ahead:
            self._ahead.wait()
        machine, key = _machine(), self._key()
        code = cache.read(key)
        if code is None:
            code = _compiler().machine_code(self, machine)
            cache.write(key, code)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        arguments: list[Any] = []
        for kind in self.parameters.values():
            arguments += [ctypes.c_void_p, *[ctypes.c_int64] * kind[1]] if isinstance(kind, tuple) else [SCALARS[kind]]
        return ctypes.CFUNCTYPE(SCALARS.get(self.result), *arguments)(self._engine.get_function_address(ENTRY))


ENTRY = "tomokit_entry"
_CHECK_BOUNDS = os.environ.get("TOMOKIT_BOUNDSCHECK") == "1"


def inline(function: Callable[P, R]) -> Inline[P, R]:
    """Mark a helper of kernels. It takes whatever types its callers pass."""
    return Inline(function)


def kernel(function: Callable[P, R]) -> Kernel[P, R]:
    """Mark a kernel with strict floating-point arithmetic."""
    return Kernel(function, reorder=False)


def simd_kernel(function: Callable[P, R]) -> Kernel[P, R]:
    """Mark a kernel whose sums may be reordered and fused, so that they vectorise. NaN and infinity still work."""
    return Kernel(function, reorder=True)


def _compiler() -> Any:
    from tomokit.runtime import compiler

    return compiler


@functools.cache
def _source(path: str) -> bytes:
    return Path(path).read_bytes()


@functools.cache
def _host() -> str:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return f"{llvm.get_process_triple()} {llvm.get_host_cpu_name()} {llvm.get_host_cpu_features().flatten()}"


def _machine() -> Any:
    import llvmlite.binding as llvm

    triple, cpu, features = _host().split(" ")
    return llvm.Target.from_triple(triple).create_target_machine(cpu=cpu, features=features, opt=3, jit=True)
