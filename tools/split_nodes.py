from functools import partial
from typing import Annotated, Literal

from typer import BadParameter, Option

from tomokit_tools._edges import EdgeOptions
from tomokit_tools._options import Dims, Input, Output, Seed

EXAMPLE = """
simulate-graph --nodes 2000 --fused 0.1 > edges.tsv
split-nodes edges.tsv --report nodes.tsv > split.tsv
"""


def main(
    edges: EdgeOptions,
    source: Input = "-",
    method: Annotated[
        Literal["likelihood", "ncut"], Option(metavar="likelihood|ncut", help="How fused nodes are found.")
    ] = "likelihood",
    cutoff: Annotated[
        float | None, Option(min=0, metavar="X", help="ncut: split the nodes that score below X.")
    ] = None,
    quantile: Annotated[
        float | None, Option(min=0, max=1, metavar="Q", help="ncut: split below this quantile of the scored nodes.")
    ] = None,
    report: Annotated[str | None, Option(metavar="FILE", help="Write a row for every input node here.")] = None,
    dims: Dims = 2,
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Split the nodes that are several molecules under one barcode.

    Reads an edge table and writes it with each fused node replaced by its parts, ID~1, ID~2 and so on. --report has the
    columns `node side score status split new_ids`.

    `likelihood` lays the graph out as embed does, in --dims dimensions, and splits a node if its partners lie in two or
    more places. It needs no cutoff, works on sparse graphs and keeps every count. The score is the probability that the
    node is fused; a node with under five neighbours (status few_neighbours) or outside the largest component
    (not_placed) has none.

    `ncut` is MinIPath's normalized cut, and needs --cutoff or --quantile; the expected share of fused nodes is
    a good quantile. It links a node's neighbours through their other common partners and cuts them in two; a low score
    means two sets with few links between them. It cannot score a node with under four neighbours (status
    few_neighbours), or whose neighbours form over two sets or include one with no link (unlinked_neighbours). An edge
    between two split nodes is dropped.
    """
    if method == "ncut" and (cutoff is None) == (quantile is None):
        raise BadParameter("--method ncut needs either --cutoff or --quantile")
    if method != "ncut" and (cutoff, quantile) != (None, None):
        raise BadParameter("--cutoff and --quantile go with --method ncut; the default needs neither")
    from tomokit import graph as library
    from tomokit.io.edges import write_edges
    from tomokit.io.groups import write_groups

    graphs = edges.read(source)
    if method == "ncut":
        splits = graphs.map(partial(library.split_by_cut, cutoff=cutoff, quantile=quantile), processes=True)
    else:
        splits = graphs.map(partial(library.split_fused, dims=dims, seed=seed), processes=True)
    if report:
        write_groups(splits.apply(lambda split: split.report), report)
    write_edges(splits.apply(lambda split: split.graph), output)
