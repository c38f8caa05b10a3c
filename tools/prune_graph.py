from typing import Annotated

from typer import Option

from tomokit_tools._edges import EdgeOptions
from tomokit_tools._options import Input, Output

EXAMPLE = """
simulate-graph --nodes 2000 --amplitude 0.1 > edges.tsv
prune-graph edges.tsv --min-count 3 > pruned.tsv
"""


def main(
    edges: EdgeOptions,
    source: Input = "-",
    min_count: Annotated[float, Option(min=0, metavar="N", help="The least total count that a node keeps.")] = 2,
    output: Output = None,
) -> None:
    """Remove weakly joined nodes and keep the largest component.

    Reads an edge table. Removes each node whose counts total less than --min-count, again and again until none is left
    to remove, and then keeps the connected component with most nodes. Writes the remaining edges in their order.

    This is the preparation that `embed --method smle` expects for real data. The default embedding does not need it.
    """
    from tomokit.graph.structure import prune_graph
    from tomokit.io.edges import write_edges

    write_edges(edges.read(source).map(lambda graph: prune_graph(graph, min_count=min_count)), output)
