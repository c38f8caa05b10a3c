"""Writes to stdout the benchmark inputs that no command makes."""

import sys

import numpy as np
import polars as pl
import typer

from tomokit.io.hdf5 import write_hdf5
from tomokit.tomo.phantoms import MaskName, simulate_volume
from tomokit.tomo.sectioning import project_volume

app = typer.Typer()


def _read(path: str) -> pl.DataFrame:
    return pl.read_csv(path, separator="\t")


def _write(edges: pl.DataFrame) -> None:
    edges.write_csv(sys.stdout.buffer, separator="\t")


@app.command()
def hubs(path: str) -> None:
    """Add a tenth more edges, at nodes whose degrees follow a power law."""
    edges, rng = _read(path), np.random.default_rng(0)
    added = []
    for hub, other in (("node_a", "node_b"), ("node_b", "node_a")):
        nodes, count = edges[hub].unique(maintain_order=True).shuffle(0), len(edges) // 20
        ends = {hub: nodes.gather(rng.zipf(1.5, count) % len(nodes)), other: edges[other].sample(count, seed=1)}
        added.append(pl.DataFrame({**ends, "count": np.ones(count, np.int64)}))
    _write(pl.concat([edges, *added], how="diagonal"))


@app.command()
def shuffled(path: str) -> None:
    _write(_read(path).sample(fraction=1, shuffle=True, seed=0))


@app.command()
def barcodes(path: str) -> None:
    """Give the nodes ids of about 50 letters."""
    _write(_read(path).with_columns(pl.col("node_a", "node_b").hash().cast(pl.String) + "ACGT" * 8))


@app.command()
def copies(path: str, count: int) -> None:
    """One small graph many times over, as components."""
    _write(pl.DataFrame({"component": range(count)}).join(_read(path), how="cross").select(pl.nth(1, 2, 3, 0)))


@app.command()
def sections(genes: int, shape: str, mask: MaskName) -> None:
    """As simulate-volume | project-volume, without the gigabytes of the dense volume between them."""
    volume = simulate_volume(genes=genes, shape=[int(size) for size in shape.split(",")], mask=mask)
    write_hdf5(project_volume(volume, depth=1000))


if __name__ == "__main__":
    app()
