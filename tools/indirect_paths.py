from typing import Annotated

from typer import BadParameter, Option

from tomokit_tools._edges import EdgeOptions
from tomokit_tools._options import Input, Output

EXAMPLE = """
simulate-graph --nodes 2000 --spurious 0.1 > edges.tsv
indirect-paths edges.tsv | filter --below 2 > clean.tsv
"""


def main(
    edges: EdgeOptions,
    source: Input = "-",
    length: Annotated[int, Option(metavar="2|3|5|7", help="Steps in a path; 2 only for unipartite graphs.")] = 3,
    normalize: Annotated[
        bool, Option("--normalize", help="Divide by the product of the ends' total counts without the edge.")
    ] = False,
    output: Output = None,
) -> None:
    """Score each edge by the other paths between its ends.

    Reads an edge table and writes it with a last column, `indirect_paths`: the sum, over the walks of --length steps
    between the edge's ends that avoid the edge itself, of the product of the counts along the walk. True neighbours
    have many such paths and a spurious crosslink has few. Length 3 is the MinIPath method.

    Whole counts give exact integers of any size. --normalize loses fewer real edges, above all where nodes differ in
    reactivity, and so does --length 5 on sparse graphs. The cost of lengths 5 and 7 grows with the number of nodes
    within three and four steps of each node. score-edges needs no cutoff.
    """
    if length not in (2, 3, 5, 7):
        raise BadParameter("the length is 2, 3, 5 or 7", param_hint="--length")
    from tomokit.graph.paths import count_indirect_paths
    from tomokit.io.edges import write_edges

    scored = edges.read(source).map(
        lambda graph: graph.with_column(
            "indirect_paths", count_indirect_paths(graph, length=length, normalize=normalize)
        )
    )
    write_edges(scored, output)
