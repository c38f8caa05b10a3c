"""How far the main kernels are from this machine's limits: BLAS's rate, memory bandwidth, or polars's speed on text."""

import argparse
import io
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.inputs import provide, workspace
from benchmarks.measure import markdown_head, markdown_row
from tomokit import graph as graphs
from tomokit import tomo
from tomokit.graph.cycles import cycle_work
from tomokit.graph.embedding import diffusion
from tomokit.graph.embedding.component import Component
from tomokit.graph.embedding.likelihood import evaluate
from tomokit.graph.embedding.relax import rough_model
from tomokit.graph.ncut import score_cuts
from tomokit.io import read_edges, read_hdf5, write_edges
from tomokit.runtime.threads import parallel_map, serial_blas, thread_count
from tomokit.tomo import published, scaling

Row = tuple[str, Callable[[], object], str, float]  # the kernel, a call of it, its limit, and the seconds at that limit
RANK, SWEEPS = 500, 200


def seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=5))


def rate(amount: float, work: Callable[[], object]) -> float:
    """Per second, with every thread doing `work`."""
    return thread_count() * amount / seconds(lambda: parallel_map(lambda _: work(), range(thread_count())))


def graph_rows(folder: Path, double: float, bandwidth: float) -> Iterator[Row]:
    path = folder / "sparse.tsv"
    graph, dense = read_edges(path).only, read_edges(folder / "dense.tsv").only
    frame, ids = graphs.graph_to_frame(graph), dict.fromkeys(["node_a", "node_b"], pl.Categorical)
    parsing = seconds(lambda: pl.read_csv(path, separator="\t", schema_overrides=ids))
    yield "Reading edges", lambda: read_edges(path), "polars, with categorical ids", parsing
    writing = seconds(lambda: frame.write_csv(io.BytesIO(), separator="\t"))
    yield "Writing edges", lambda: write_edges(graph, "/dev/null"), "polars, from a finished table", writing
    yield "Paths, dense", lambda: graphs.count_indirect_paths(dense), "BLAS", 3 * (dense.nodes / 2) ** 3 / double
    streaming = "memory, 12 bytes a step"
    yield "Paths, sparse", lambda: graphs.count_indirect_paths(graph), streaming, 12 * cycle_work(graph) / bandwidth
    yield "Normalized cut", lambda: score_cuts(graph), streaming, 12 * np.square(graph.degrees).sum() / bandwidth
    links, rng = Component.largest(graph).links, np.random.default_rng(0)
    model, ends = rough_model(links, rng.uniform(0, 9, (links.nodes, 2))), len(links.neighbour) / bandwidth
    yield "Layout: likelihood", lambda: evaluate(links, model), "memory, 24 bytes an edge's end", 24 * ends
    vectors = rng.random((links.nodes, diffusion.WIDTH), np.float32)
    yield "Layout: smoothing", lambda: diffusion._diffuse(links, vectors), "memory, 136 bytes an edge's end", 136 * ends


def tomography_rows(folder: Path, single: float, double: float, bandwidth: float) -> Iterator[Row]:
    sections = read_hdf5(folder / "genome.h5", tomo.Sections)
    genes, width, runs = len(sections.genes), sum(sections.mask.shape), scaling.MaskRuns(sections.mask)
    targets, blocks = np.ones((width, scaling.LANES)), range(8)

    def sweep() -> object:
        return parallel_map(lambda _: runs(np.arange(scaling.LANES), targets, targets, SWEEPS), blocks)

    flops = 6 * len(scaling.runs_along_z(sections.mask)[0]) * scaling.LANES * len(blocks) * SWEEPS
    yield "IPF sweeps", sweep, "BLAS", flops / double
    products = genes * RANK * (4 * width + 5 * RANK) / single + 16 * sections.mask.size * RANK / double
    yield "Published round", published.Model(sections, tomo.Objective(), None, RANK, 0).step, "BLAS", products
    fitted = read_hdf5(folder / "recon.h5", tomo.Reconstruction)
    values = len(fitted.genes) * len(fitted.voxels)
    yield "Moran's I", lambda: tomo.measure_moran(fitted), "memory, 8 bytes a value", 8 * values / bandwidth


@serial_blas()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=Path, metavar="FOLDER", help="keep the inputs here, and reuse them")
    square, large = np.ones((1500, 1500)), np.ones(1 << 27, np.uint64)
    small = square.astype(np.float32)
    single, double = (rate(2 * len(square) ** 3, lambda: each @ each) for each in (small, square))  # noqa: B023
    bandwidth = rate(large.nbytes, large.max)
    with workspace(parser.parse_args().inputs) as root:
        folder = provide("sparse.tsv dense.tsv genome.h5 recon.h5", "usual", root)
        print(f"BLAS: {single / 1e9:.0f} and {double / 1e9:.0f} GFLOP/s. Memory: {bandwidth / 1e9:.0f} GB/s.\n")
        print(markdown_head(["Kernel", "ms", "Limit", "ms at the limit", "Share of the limit"]))
        for rows in (graph_rows(folder, double, bandwidth), tomography_rows(folder, single, double, bandwidth)):
            for name, work, limit, least in rows:
                taken = seconds(work)
                print(markdown_row([name, f"{1e3 * taken:.0f}", limit, f"{1e3 * least:.1f}", f"{least / taken:.0%}"]))


if __name__ == "__main__":
    main()
