import os

import pytest

from tomokit.errors import TomokitError
from tomokit.runtime import workers
from tomokit.runtime.threads import set_threads


@pytest.fixture(autouse=True)
def at_once(monkeypatch):
    monkeypatch.setattr(workers, "ALONE_S", 0)
    set_threads(2)
    yield
    set_threads(None)


def run(*expressions, **options):
    """Each item waits a little, so that the other thread gets some."""
    source = [f"__import__('time').sleep(0.05) or {expression}" for expression in expressions]
    return workers.process_map(eval, source, lambda steps: None, **options)


def elsewhere(action):
    return [f"__import__('os').getpid() == {os.getpid()} or {action}"] * 4


def test_results_keep_their_order_and_the_process_ends():
    numbers, processes = zip(*run(*(f"({n}, __import__('os').getpid())" for n in range(6))), strict=True)
    [other] = set(processes) - {os.getpid()}
    assert numbers == tuple(range(6))
    with pytest.raises(ProcessLookupError):
        os.kill(other, 0)
    assert set(run(*["__import__('os').getpid()"] * 4, alone=True)) == {os.getpid()}


def test_a_workers_error_and_its_death_reach_the_caller():
    with pytest.raises(ZeroDivisionError):
        run(*elsewhere("1 / 0"))
    with pytest.raises(TomokitError, match="worker process died"):
        run(*elsewhere("__import__('os')._exit(9)"))


def test_groups_give_the_same_bytes_and_messages_in_several_processes(shell):
    shell(r"""
        printf 'node_a\tnode_b\tcount\tcomponent\n' > cells.tsv
        simulate-graph --nodes 300 --spread 10 --amplitude 2 --fused 0.1 | sed 1d > edges.tsv
        for cell in {1..12}; do
            sed "${cell}d; s/$/\tc$cell/" edges.tsv; printf "u\tv\t1\tlone$cell\n"
        done >> cells.tsv
    """)
    for command in ("embed", "score-edges", "split-nodes"):
        one, two = (shell(f"{command} cells.tsv --threads {threads}") for threads in (1, 2))
        assert (one.stdout, one.stderr) == (two.stdout, two.stderr) and "likewise 11 more: lone2" in two.stderr
