"""The CTFacTomo paper's comparison: project measured volumes, reconstruct them by each method, and score the results.

Reads human_heart/spots.tsv.gz and fly_embryo/spots.tsv.gz from the folder in TOMOKIT_DATA and prints Markdown tables.
"""

import argparse
import dataclasses
import logging
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tomokit import tomo
from tomokit.io import read_spots

DEPTHS = (None, 10_000, 1_000, 100)  # counts per gene and axis; None is exact sums
DETECTED = {"heart": (0.01, 0.95), "fly": (0.0, 1.0)}  # the paper's range; the fly's intensities are seldom zero
WEIGHTS = [tomo.Objective(alpha=alpha, beta=beta) for alpha in (0.01, 1, 100) for beta in (1, 10)]
PUBLISHED_RANK = 99  # the authors' for the heart


def heart(data: Path) -> tomo.Volume:
    spots = read_spots(data / "human_heart/spots.tsv.gz")
    return tomo.bin_spots(spots, shape=(20, 20, 0), log_normalize=True, top_genes=2000)


def fly(data: Path) -> tomo.Volume:
    return tomo.bin_spots(read_spots(data / "fly_embryo/spots.tsv.gz"), shape=(40, 10, 18))


def ipf_without_mask(sections: tomo.Sections) -> tomo.Reconstruction:
    """Fitted in the whole box, and then looked at in the tissue."""
    boxed = tomo.fit_ipf(dataclasses.replace(sections, mask=np.ones_like(sections.mask)))
    return dataclasses.replace(boxed, mask=sections.mask)


def best_weights(truth: tomo.Volume) -> tomo.Objective:
    """Chosen against the truth, on exact sums, which favours the published method."""
    sections = tomo.project_volume(truth)

    def error(objective: tomo.Objective) -> float:
        return tomo.score_volume(tomo.fit_published(sections, objective, rank=PUBLISHED_RANK), truth).metrics["mse"]

    return min(WEIGHTS, key=error)


def methods(
    truth: tomo.Volume, depth: float | None, weights: tomo.Objective
) -> dict[str, Callable[[], tomo.Expression]]:
    sections = tomo.project_volume(truth, depth=depth)
    without_graphs = dataclasses.replace(weights, beta=0)
    return {
        "`ctfactomo`": lambda: tomo.fit_ctfactomo(sections),
        "`--published`": lambda: tomo.fit_published(sections, weights, rank=PUBLISHED_RANK),
        "`--published --beta 0`": lambda: tomo.fit_published(sections, without_graphs, rank=PUBLISHED_RANK),
        "`ipf`": lambda: tomo.fit_ipf(sections),
        "IPF without the mask": lambda: ipf_without_mask(sections),
        "`recon-strips`": lambda: tomo.reconstruct_strips(tomo.cut_strips(truth, (0, 90), depth=depth), truth.mask),
    }


def unseen_share(truth: tomo.Volume) -> tuple[int, float]:
    """The number of independent section sums, and the share of the genes' variance that changes none of them."""
    members = np.hstack([np.eye(size)[index] for size, index in zip(truth.mask.shape, truth.voxels.T, strict=True)])
    values = truth.expand(np.arange(len(truth.genes))).T
    seen, _, rank, _ = np.linalg.lstsq(members, values)
    return int(rank), float(np.mean((values - members @ seen) ** 2) / values.var(0).mean())


def compare(name: str, truth: tomo.Volume) -> None:
    (rank, unseen), weights = unseen_share(truth), best_weights(truth)
    print(f"\n{name}: {len(truth.genes):,} genes, {len(truth.voxels):,} voxels, {rank} independent section sums,")
    print(f"{unseen:.0%} of the variance unseen; --published has alpha {weights.alpha:g}, beta {weights.beta:g}\n")
    print("| Counts | Method | MSE | MAE | Spot R² | Gene R² |\n| --- | --- | --- | --- | --- | --- |")
    for depth in DEPTHS:
        for method, fit in methods(truth, depth, weights).items():
            scores = tomo.score_volume(fit(), truth, detected=DETECTED[name]).metrics
            cells = [f"{scores['mse']:#.3g}", f"{scores['mae']:#.3g}"]
            cells += [f"{scores['spot_r2']:.2f}", f"{scores['gene_r2']:.2f}"]
            print(f"| {f'{depth:,}' if depth else 'exact'} | {method} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    volumes = {"heart": heart, "fly": fly}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=volumes, help="compare on this volume alone")
    only = parser.parse_args().only
    if not os.path.isdir(data := os.environ.get("TOMOKIT_DATA", "")):
        parser.error("set TOMOKIT_DATA to the folder of public data sets")
    logging.getLogger("tomokit").setLevel(logging.ERROR)  # the published method always runs to its round limit
    for name in [only] if only else volumes:
        compare(name, volumes[name](Path(data)))


if __name__ == "__main__":
    main()
