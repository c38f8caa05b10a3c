from functools import partial
from typing import Annotated

from typer import Option

from tomokit_tools._edges import EdgeOptions
from tomokit_tools._options import Dims, Input, Output, Seed

EXAMPLE = """
simulate-graph --nodes 2000 --spurious 0.1 > edges.tsv
score-edges edges.tsv | filter --below 0.5 > clean.tsv
"""


def main(
    edges: EdgeOptions,
    source: Input = "-",
    coords: Annotated[
        str | None, Option(metavar="FILE", help="Judge by these coordinates, in any unit, instead of embedding.")
    ] = None,
    dims: Dims = 2,
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Give each edge the probability that it is no spurious crosslink.

    Reads an edge table and writes it with a last column, `p_real`. The graph is laid out as by embed, and each edge is
    judged by where the other edges put its ends. Dropping the edges below 0.5 makes the fewest mistakes.

    An edge that cannot be judged, such as the only edge of a node or one outside the largest component, gets the prior:
    the fitted share of real counts. The edges of a fused node count as real at either of its places.
    """
    from tomokit.graph.crosslinks import with_p_real
    from tomokit.io.edges import write_edges
    from tomokit.io.layouts import read_layouts

    graphs = edges.read(source)
    layouts = None if coords is None else read_layouts(coords, by=graphs.column)
    write_edges(graphs.map_keyed(partial(with_p_real, layouts, dims=dims, seed=seed), processes=True), output)
