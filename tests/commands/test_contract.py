"""What every command promises."""

import inspect
import os
import re
import shlex
import signal
import subprocess
import tomllib
from pathlib import Path

import pytest
from support.files import being_written
from support.pages import ROOT

from tomokit import __version__
from tomokit.io.output import open_output
from tomokit_tools._commands import HOUSEKEEPING, build_command, command_module, command_names

COMMANDS = [name for name in command_names() if name not in HOUSEKEEPING]


def test_every_command_is_installed_under_its_own_name():
    assert set(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]) == {"tomokit", *COMMANDS}


@pytest.mark.parametrize("name", COMMANDS)
def test_help_and_shared_options(shell, name):
    text = shell(f"tomokit {name} --help").stdout
    assert text.startswith(f"Usage: {name} ") and re.search(rf"(?s)Example:.*\b{name}\b", text)
    assert all(flag in text for flag in ("-o, --output FILE", "--threads N", "--quiet", "--version"))
    assert shell(f"{name} --version").stdout == f"tomokit {__version__}\n"
    parameters = build_command(name).params
    assert all(parameter.help for parameter in parameters)
    assert all(parameter.default == 0 for parameter in parameters if parameter.name == "seed")


@pytest.mark.parametrize("name", COMMANDS)
def test_the_example_runs_and_keeps_the_contract(shell, name):
    """The example's first call of the command is repeated with other shared options, and must give the same bytes."""
    Path("bin").mkdir()
    Path("bin", name).write_text(
        inspect.cleandoc(f"""
        #!/bin/bash
        [[ -e first.args ]] && exec tomokit {name} "$@"
        printf '%s\\0' "$@" > first.args
        tee first.in | tomokit {name} "$@" --threads 2 | tee first.out
        exit ${{PIPESTATUS[1]}}
        """)
    )
    shell(f"chmod +x bin/*; PATH=$PWD/bin:$PATH\n{command_module(name).EXAMPLE}")
    arguments = Path("first.args").read_text().split("\0")[:-1]
    first = Path(arguments[arguments.index("-o") + 1] if "-o" in arguments else "first.out")
    again = Path(f"again{first.suffix}")
    done = shell(f"{name} {shlex.join(filter(None, arguments))} --quiet --threads 1 -o {again} < first.in")
    assert again.read_bytes() == first.read_bytes() != b"" and done.stdout == ""
    assert all("converge" in line for line in done.stderr.splitlines())
    assert not list(Path().glob(".*.partial"))


def test_wrong_usage_has_status_2(shell):
    assert "--bellow" in shell("filter --bellow 2", status=2).stderr
    assert "embde" in shell("tomokit embde", status=2).stderr
    assert "embed" in shell("tomokit", status=2).stderr


def test_help_imports_no_heavy_library(shell):
    imported = shell("PYTHONPROFILEIMPORTTIME=1 tomokit --help").stderr
    assert "typer" in imported and not re.search(r"\| +(numpy|polars|scipy|numba|rich)$", imported, re.M)


def test_a_closed_pipe_is_silent_and_a_full_disk_is_one_line(shell):
    assert shell("simulate-graph --quiet | head -1", status=141).stderr == ""
    [line] = shell("simulate-graph --quiet > /dev/full", status=1).stderr.splitlines()
    assert "No space left" in line


def test_the_output_may_name_the_input(shell):
    shell("printf 'a\\tn\\nu\\t1\\nv\\t3\\n' > t.tsv; filter t.tsv --below 2 -o t.tsv")
    assert Path("t.tsv").read_text() == "a\tn\nv\t3\n"


@pytest.mark.parametrize("unnamed_files", [True, False])
def test_output_is_whole_or_absent_and_keeps_its_permissions(tmp_path, monkeypatch, unnamed_files):
    if not unnamed_files:  # as on NFS
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    target = tmp_path / "out"
    target.touch(0o600)
    with open_output(target) as file:
        file.write(b"whole")
    with pytest.raises(KeyboardInterrupt), open_output(target) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert (os.listdir(tmp_path), target.read_text(), target.stat().st_mode & 0o777) == (["out"], "whole", 0o600)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_in_mid_write_leaves_the_earlier_file(shell, number):
    Path("out.tsv").write_text("earlier")
    command = ["env", "--default-signal", "filter", "--below", "2", "-o", "out.tsv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as job:
        while not being_written(Path(), job.pid):
            job.stdin.write(b"u\tv\t3\n" * 100_000)
        job.send_signal(number)
        assert job.communicate(timeout=60)[1] == b"" and job.returncode in (128 + number, -signal.SIGKILL)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"out.tsv": "earlier"}
