"""Lets a package offer its modules' names without importing the modules, so that commands start quickly."""

import ast
import functools
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


def lazy_exports(package: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """`__getattr__` and `__dir__` for a package whose `__init__.py` imports its `__all__` under `TYPE_CHECKING`.

    Those imports, which mypy and editors follow, are the one list of where each name lives. No exported name may be
    that of a module in the package, because importing the module would replace it.
    """
    module = sys.modules[package]

    @functools.cache
    def homes() -> dict[str, str]:
        nodes = ast.walk(ast.parse(Path(str(module.__file__)).read_bytes()))
        return {
            name.name: str(node.module) for node in nodes if isinstance(node, ast.ImportFrom) for name in node.names
        }

    def get(name: str) -> Any:
        if name not in module.__all__:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        value = getattr(importlib.import_module(homes()[name]), name)
        setattr(module, name, value)
        return value

    return get, lambda: sorted({*vars(module), *module.__all__})
