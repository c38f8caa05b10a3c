"""Compiles a kernel with Numba. Imported only when the cache lacks it."""

import ctypes
import functools
import types
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np

from tomokit.runtime.kernels import ENTRY, Inline, Kernel

SCALARS = {int: numba.int64, float: numba.float64, bool: numba.int64, None: numba.void}
REORDERING = {"reassoc", "contract", "nsz", "arcp"}


def checked(kernel: Kernel) -> Any:
    """The kernel as an ordinary Numba function that raises on an index out of range."""
    return _jit(kernel, kernel.reorder, boundscheck=True, nogil=True)


def machine_code(kernel: Kernel, machine: Any) -> bytes:
    """An object file whose one function takes each array as its address and shape."""
    names, signature, arguments = [], [], []
    for name, kind in kernel.parameters.items():
        if isinstance(kind, tuple):
            shape = [f"{name}__{axis}" for axis in range(kind[1])]
            names += [name, *shape]
            signature += [numba.types.CPointer(numba.from_dtype(np.dtype(kind[0]))), *[numba.int64] * kind[1]]
            arguments.append(f"carray__({name}, ({', '.join(shape)},))")
        else:
            names.append(name)
            signature.append(SCALARS[kind])
            arguments.append(f"{name} != 0" if kind is bool else name)
    body = _jit(kernel, kernel.reorder, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)
    scope = {"carray__": numba.carray, "body__": body, "__name__": __name__}
    exec(f"def entry({', '.join(names)}): return body__({', '.join(arguments)})", scope)
    compiled = numba.cfunc(SCALARS[kernel.result](*signature), error_model="numpy", forceinline=True)(scope["entry"])
    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = ENTRY
    _keep_only_entry(module, machine)
    _require_self_contained(module, kernel.name)
    return machine.emit_object(module)


@functools.cache  # a helper of several callers is compiled once
def _jit(piece: Inline, reorder: bool, **options: Any) -> Any:
    function: Any = piece.function
    scope = dict(function.__globals__)
    for name, value in piece.globals_used().items():
        if isinstance(value, Inline):
            scope[name] = _jit(value, reorder, **options)
    twin = types.FunctionType(function.__code__, scope, function.__name__, function.__defaults__)
    return numba.njit(twin, error_model="numpy", fastmath=reorder and REORDERING, **options)


def _keep_only_entry(module: Any, machine: Any) -> None:
    """With the rest private, LLVM sees that nothing raises and drops the paths that lead back into Python."""
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != ENTRY:
            value.linkage = "internal"
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    builder.getModulePassManager().run(module, builder)


def _require_self_contained(module: Any, name: str) -> None:
    process = ctypes.CDLL(None)
    needed = [value.name for value in (*module.functions, *module.global_variables) if value.is_declaration]
    foreign = [n for n in needed if not n.startswith("llvm.") and (n.startswith("Py") or not hasattr(process, n))]
    if foreign:
        raise TypeError(
            f"{name} needs Numba's runtime ({', '.join(foreign)}): a kernel may not allocate or raise, "
            "as array expressions, slice assignments from arrays and ranges with a variable step do"
        )
