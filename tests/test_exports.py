import doctest
import importlib
import pkgutil
import subprocess
import sys

import pytest

import tomokit.graph


@pytest.mark.parametrize("name", ["tomokit.graph", "tomokit.io", "tomokit.tomo"])
def test_every_public_name_is_there_and_documented(name):
    package = importlib.import_module(name)
    assert not {module.name for module in pkgutil.iter_modules(package.__path__)} & set(package.__all__)
    assert set(package.__all__) <= set(dir(package))
    assert all(getattr(package, public).__doc__ for public in package.__all__)
    assert not hasattr(package, "no_such_name")


def test_the_packages_load_nothing_until_asked():
    script = (
        "import sys, tomokit.graph, tomokit.io, tomokit.tomo; print(*{'numpy', 'polars', 'h5py'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]) == b"\n"


def test_the_example_of_the_graph_package():
    failed, tried = doctest.testmod(tomokit.graph, globs={n: getattr(tomokit.graph, n) for n in tomokit.graph.__all__})
    assert tried and not failed
