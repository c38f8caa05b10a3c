"""The store of compiled kernels, as separate processes use it."""

import os
import shutil
from pathlib import Path

import pytest

import tomokit

PROGRAM = """
import sys
import numpy as np
from helper import step
from tomokit.runtime.arrays import I64
from tomokit.runtime.kernels import kernel

@kernel
def total(values: I64) -> int:
    result = 0
    for value in values:
        result += step(value)
    return result

print(total(np.arange(10)), "compiled" if "numba" in sys.modules else "loaded")
"""
HELPER = "from tomokit.runtime.kernels import inline\n@inline\ndef step(value): return {} * value\n"
RUN = "python -B program.py"


@pytest.fixture(autouse=True)
def machine_code(monkeypatch):
    monkeypatch.delenv("TOMOKIT_BOUNDSCHECK", raising=False)


@pytest.fixture
def program(shell, monkeypatch):
    monkeypatch.setenv("TOMOKIT_CACHE", "cache")
    Path("program.py").write_text(PROGRAM)
    Path("helper.py").write_text(HELPER.format(2))


def test_a_kernel_is_compiled_again_only_if_it_is_damaged_or_its_helper_changes(shell, program):
    assert shell(f"{RUN}; {RUN}").stdout == "90 compiled\n90 loaded\n"
    [entry] = Path("cache").iterdir()
    sound = entry.read_bytes()
    for damaged in (sound[:100], sound[:-200] + bytes([sound[-200] ^ 1]) + sound[-199:]):
        entry.write_bytes(damaged)
        assert shell(f"{RUN}; {RUN}").stdout == "90 compiled\n90 loaded\n"
    Path("helper.py").write_text(HELPER.format(3))
    assert shell(RUN).stdout == "135 compiled\n"


@pytest.mark.parametrize(("threads", "here"), [(1, "compiled"), (2, "loaded")])
def test_a_free_cpu_compiles_a_kernel_ahead(shell, program, threads, here):
    Path("sums.py").write_text(PROGRAM.partition("print")[0])
    use = "import sums; sums.total.compile_ahead(); from sums import *; print" + PROGRAM.partition("print")[2]
    assert shell(f"PYTHONPATH=. SLURM_CPUS_PER_TASK={threads} python -B -c '{use}'").stdout == f"90 {here}\n"


def test_twenty_jobs_start_at_once_on_a_cold_cache(shell, program):
    shell(f"for job in {{1..20}}; do {RUN} > $job.out & done; wait")
    assert [path.read_text().split()[0] for path in Path().glob("*.out")] == ["90"] * 20
    assert len(os.listdir("cache")) == 1 and shell(RUN).stdout == "90 loaded\n"


def test_a_read_only_install_uses_the_home_or_nothing(shell, program):
    shutil.copytree(Path(tomokit.__file__).parent, "tomokit", ignore=shutil.ignore_patterns("__pycache__"))
    Path("tomokit/runtime/__pycache__").touch()  # unlike permissions, a file in the way also stops root
    unset = "unset TOMOKIT_CACHE XDG_CACHE_HOME"
    assert shell(f"{unset}; export HOME=/dev/null; {RUN}; {RUN}").stdout == "90 compiled\n90 compiled\n"
    assert shell(f"{unset}; export HOME=$PWD; {RUN}; {RUN}").stdout == "90 compiled\n90 loaded\n"


def test_after_precompile_no_command_needs_the_compiler(shell):
    assert "TOMOKIT_CACHE" in shell("TOMOKIT_CACHE=/dev/null/x tomokit precompile", status=1).stderr
    [summary] = shell("tomokit precompile").stderr.splitlines()
    assert "kernels are ready" in summary
    pipeline = "simulate-graph --nodes 300 | indirect-paths --length 7 | prune-graph > /dev/null"
    imported = shell(f"export PYTHONPROFILEIMPORTTIME=1; {pipeline}").stderr
    assert "llvmlite" in imported and "numba" not in imported
