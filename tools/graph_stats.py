from functools import partial
from typing import Annotated

from typer import Option

from tomokit_tools._edges import EdgeOptions
from tomokit_tools._options import Input, Output, Seed

EXAMPLE = """
simulate-graph --nodes 2000 --spurious 0.1 | graph-stats
"""


def main(
    edges: EdgeOptions,
    source: Input = "-",
    layouts: Annotated[
        bool, Option("--layouts/--no-layouts", help="Give the rows that need the graph laid out, which takes longer.")
    ] = True,
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Tell whether a graph is deep enough and spatial, and in how many dimensions.

    Reads an edge table and writes `metric value` rows. The first are sizes, components and degrees; leaf_share is the
    share of nodes with one edge.

    Some edges are then held out. held_out_auc is how often the rest of the graph makes one look shorter than a random
    pair, 0.5 if there is no structure; `spatial` is true if that is three standard errors (held_out_z) above chance.

    A spatial graph is laid out in 2D and 3D. bits_2d and bits_3d say how well each layout predicts the held-out edges,
    1.4 being chance, and `dimensions` is the --dims to give embed; a closed surface needs 3. From that layout come
    crosslink_share, fused_share, counts_per_reaction (above 1 if pairs repeat more often than chance allows), and the
    root mean square radius and median_error in spreads. deep_enough is true if median_error is at most 0.5.
    """
    from tomokit.graph.statistics import graph_statistics
    from tomokit.io.groups import write_groups
    from tomokit.io.tables import metric_frame

    found = edges.read(source).map(partial(graph_statistics, layouts=layouts, seed=seed), processes=True)
    write_groups(found.apply(metric_frame), output)
