"""The MinIPath paper's experiment: its grid of amplitudes and spreads, with each kind of error, under three methods.

Prints the table of methods-graphs.md, and writes every graph's scores and the figure to a folder.
"""

import argparse
import itertools
import logging
import multiprocessing
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.measure import markdown_head, markdown_row
from tomokit import graph as library
from tomokit.graph.fitting import NotSpatialError
from tomokit.runtime.threads import set_threads, thread_count

AMPLITUDES = (0.1, 1, 10, 100)
SPREADS = (10, 20, 50, 100, 200)
ERRORS = {"spurious": "crosslinks", "fused": "fused", "bias": "more reactive"}
METHODS = ("sMLE", "correction + sMLE", "default")
PAPERS_RANGE = pl.col("spread").is_between(20, 100) & (pl.col("amplitude") >= 1)
LEAST_CONNECTED = 0.8
CLEARLY = 1.25  # times the disparity


def corrected(graph: library.Graph, error: str, share: float) -> library.Graph | None:
    """The paper's correction, at the quantile that it advises: the true share of errors. It has none for the bias."""
    if error == "spurious":
        paths = library.count_indirect_paths(graph).cast(float).to_numpy()
        return graph.with_edges(paths >= np.quantile(paths, share / (1 + share)))
    return library.split_by_cut(graph, quantile=share / (2 - share)).graph if error == "fused" else None


def score_graph(nodes: int, amplitude: float, spread: float, error: str, share: float) -> list[dict[str, Any]]:
    """A row for each method, or none if the graph falls apart. A refusal scores as a random layout would."""
    options: dict[str, Any] = {error: share} if share else {}
    made = library.simulate_graph("letters", nodes=nodes, amplitude=amplitude, spread=spread, **options)
    if library.largest_component(made.graph).nodes < LEAST_CONNECTED * nodes:
        return []
    rows = []
    for name, graph in zip(METHODS, (made.graph, corrected(made.graph, error, share), made.graph), strict=True):
        if graph is None:
            continue
        try:
            layout = library.embed(graph, method="mle" if name == "default" else "smle")
            scores = library.score_layout(layout, made.truth).metrics
        except NotSpatialError:
            scores = {"procrustes": 1.0, "knn_overlap": 0.0, "coverage": 0.0}
        rows.append({"amplitude": amplitude, "spread": spread, "error": error, "share": share, "method": name} | scores)
    return rows


def start_worker() -> None:
    set_threads(1)
    logging.disable(logging.WARNING)


def label(error: str, share: float) -> str:
    return f"{share:.0%} {ERRORS[error]}" if share else "clean"


def print_table(scores: pl.DataFrame) -> None:
    print(markdown_head(["Errors", *METHODS, "Default clearly best", "Clearly not"]))
    for (error, share), runs in scores.group_by("error", "share", maintain_order=True):
        usual = [runs.filter(PAPERS_RANGE, method=name).select("procrustes", "knn_overlap") for name in METHODS]
        means = ["{:.2g} / {:.2f}".format(*each.mean().row(0)) if len(each) else "" for each in usual]
        ours, disparity = pl.col("method") == "default", pl.col("procrustes")
        graphs = runs.group_by("amplitude", "spread").agg(
            ratio=disparity.filter(ours).min() / disparity.filter(~ours).min()
        )
        tallies = [
            f"{flags.sum()} of {len(flags)}" for flags in (graphs["ratio"] < 1 / CLEARLY, graphs["ratio"] > CLEARLY)
        ]
        print(markdown_row([label(error, share), *means, *tallies]))


def draw(scores: pl.DataFrame, path: Path) -> None:
    """The disparity over the whole grid, clean and at the highest share of each error."""
    from matplotlib.colors import LogNorm
    from matplotlib.figure import Figure

    from tomokit.plot.style import render, styled

    shown = scores.filter(pl.col("share").is_in([0.0, scores["share"].max()])).partition_by("error", "share")
    with styled():
        figure = Figure((2.6 * len(shown), 5.4))
        axes = figure.subplots(len(METHODS), len(shown), sharex=True, sharey=True, squeeze=False)
        for column, runs in zip(axes.T, shown, strict=True):
            column[0].set_title(label(runs["error"][0], runs["share"][0]))
            column[-1].set_xticks(range(len(SPREADS)), map(str, SPREADS))
            column[-1].set_xlabel("spread")
            for panel, name in zip(column, METHODS, strict=True):
                grid = np.full((len(AMPLITUDES), len(SPREADS)), np.nan)
                for run in runs.filter(method=name).iter_rows(named=True):
                    y, x, value = AMPLITUDES.index(run["amplitude"]), SPREADS.index(run["spread"]), run["procrustes"]
                    grid[y, x], text = value, f"{value:.0e}".replace("e-0", "e-") if value < 0.01 else f"{value:.2f}"
                    panel.text(x, y, text, ha="center", va="center", size=7, color="white" if value > 0.01 else "black")
                image = panel.imshow(grid, "YlGnBu", LogNorm(1e-5, 1), aspect="auto")
                if np.isnan(grid).all():
                    panel.text(0.5, 0.5, "no correction applies", ha="center", transform=panel.transAxes, color="grey")
        for panel, name in zip(axes[:, 0], METHODS, strict=True):
            panel.set_yticks(range(len(AMPLITUDES)), map(str, AMPLITUDES))
            panel.set_ylabel(f"{name}\namplitude")
        figure.colorbar(image, ax=axes, label="Procrustes disparity", shrink=0.6)
    path.write_bytes(render(figure, "png"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=4000)
    parser.add_argument("--shares", type=float, nargs="+", default=[0.01, 0.05, 0.2], help="of each error")
    parser.add_argument("--folder", type=Path, default=Path("build/graph-experiment"))
    asked = parser.parse_args()
    errors = [("none", 0.0), *itertools.product(ERRORS, asked.shares)]
    cases = [(asked.nodes, *cell, *error) for error in errors for cell in itertools.product(AMPLITUDES, SPREADS)]
    with multiprocessing.get_context("spawn").Pool(thread_count(), start_worker) as pool:
        scores = pl.DataFrame(itertools.chain.from_iterable(pool.starmap(score_graph, cases, 1)))
    asked.folder.mkdir(parents=True, exist_ok=True)
    scores.write_csv(asked.folder / "scores.tsv", separator="\t")
    print_table(scores)
    draw(scores, asked.folder / "graph-experiment.png")


if __name__ == "__main__":
    main()
