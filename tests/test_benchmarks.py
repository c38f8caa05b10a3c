import pkgutil
import shlex

import pytest
from support.pages import ROOT

from benchmarks.bench import growth, run
from benchmarks.cases import CASES, Case
from benchmarks.measure import Usage
from tomokit_tools._commands import command_names


def test_the_cases_name_commands_and_functions_that_exist():
    assert {case.command.split()[0] for case in CASES} <= set(command_names())
    for address in {address for case in CASES for address in case.functions.split(",")}:
        assert callable(pkgutil.resolve_name(f"tomokit.{address}"))


def test_a_case_makes_its_inputs_and_times_the_function_within_the_process(shell, tmp_path):
    usage, inner = run(Case("filter scored.tsv --below 2", "filtering.filter_rows"), "small", tmp_path, 1)
    assert 0 < inner < usage.seconds and usage.megabytes > 10
    assert (tmp_path / "small/output").read_text().startswith("node_a")


@pytest.mark.parametrize(("seconds", "megabytes", "flagged"), [(11, 900, False), (30, 900, True), (11, 3000, True)])
def test_growth_beyond_the_job_is_flagged(seconds, megabytes, flagged):
    assert growth(Case("", ""), (Usage(2, 100), 1), (Usage(seconds + 1, megabytes), seconds))[1] == flagged


def test_a_peer_is_given_the_input_and_scored(shell):
    peer = shlex.quote('cp "${INPUT%.tsv}.truth" coords.tsv')
    row = shell(f"PYTHONPATH='{ROOT}' python -m benchmarks.side_by_side embed-letters --size small --peer {peer}")
    disparity, overlap = row.stdout.split(" | ")[6].split(" / ")
    assert float(disparity) < 1e-9 and overlap == "1.00"
