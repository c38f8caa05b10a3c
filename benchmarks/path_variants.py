"""Measures whether longer paths, normalising and the unipartite forms help. Prints the tables of methods-graphs.md."""

import argparse
import itertools
import logging
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from benchmarks.measure import markdown_head, markdown_row
from tomokit.graph import Simulation, count_indirect_paths, score_cleaning, simulate_graph, split_by_cut
from tomokit.graph.values import match_nodes

SPREAD = 10.0
FAR = 3 * SPREAD  # a shorter crosslink cannot be told from a real reaction
REMOVED = 0.95
FUSED = 0.1
CASES: dict[str, dict[str, Any]] = {
    "sparse": {"amplitude": 0.3},
    "middling": {"amplitude": 0.7},
    "deep": {"amplitude": 5},
    "middling, uneven": {"amplitude": 0.36, "bias": 0.1},
}


def counts_lost(made: Simulation, length: int, normalize: bool) -> float:
    """The share of near counts that goes under the lowest cutoff that removes 95% of the far edges."""
    graph = made.graph
    positions = made.truth.positions[match_nodes(graph, made.truth)]
    far = np.linalg.norm(positions[graph.first] - positions[graph.second], axis=1) > FAR
    score = count_indirect_paths(graph, length=length, normalize=normalize).cast(float).to_numpy()
    gone = score <= np.quantile(score[far], REMOVED, method="higher")
    return float(np.average(gone[~far], weights=graph.count[~far]))


def cut_figures(made: Simulation) -> list[float]:
    """The shares of nodes scored, of fusions split and of sound nodes split, at the paper's quantile."""
    split = split_by_cut(made.graph, quantile=FUSED / (2 - FUSED))
    metrics = score_cleaning(split.graph, made.errors).metrics
    return [split.report["score"].count() / made.graph.nodes, metrics["fusion_tpr"], metrics["fusion_fpr"]]


def print_table(names: Iterable[str], measure: Callable[[Simulation], list[float]], seeds: int, **options: Any) -> None:
    print(markdown_head(["Graph", "Sides", "Counts a node", *names]))
    for (name, case), sides in itertools.product(CASES.items(), (2, 1)):
        case = case | {"amplitude": case["amplitude"] * sides / 2}  # with one side a node has twice the partners
        runs = [
            simulate_graph(spread=SPREAD, bipartite=sides == 2, seed=seed, **case, **options) for seed in range(seeds)
        ]
        depth = np.mean([made.reactions.totals.mean() for made in runs])
        shares = ["-" if np.isnan(share) else f"{share:.1%}" for share in np.mean(list(map(measure, runs)), 0)]
        print(markdown_row([name, str(sides), f"{depth:.0f}", *shares]), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=4000)
    parser.add_argument("--seeds", type=int, default=3)
    asked = parser.parse_args()
    logging.disable(logging.WARNING)
    variants = list(itertools.product((2, 3, 5, 7), (False, True)))

    def paths(made: Simulation) -> list[float]:
        bipartite = made.graph.side_a is not None
        return [np.nan if bipartite and length == 2 else counts_lost(made, length, n) for length, n in variants]

    names = [f"{length}{'n' * normalize}" for length, normalize in variants]
    print_table(names, paths, asked.seeds, nodes=asked.nodes, spurious=0.1)
    print()
    print_table(
        ["Scored", "Fusions split", "Sound nodes split"], cut_figures, asked.seeds, nodes=asked.nodes, fused=FUSED
    )


if __name__ == "__main__":
    main()
