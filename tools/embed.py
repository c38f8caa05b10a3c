from functools import partial
from typing import Annotated, Literal

from typer import Option

from tomokit_tools._edges import EdgeOptions
from tomokit_tools._options import Dims, Input, Output, Seed

EXAMPLE = """
simulate-graph --nodes 2000 --spurious 0.1 --fused 0.05 --truth truth.tsv > edges.tsv
embed edges.tsv | tee coords.tsv | score-recon --truth truth.tsv
"""


def main(
    edges: EdgeOptions,
    source: Input = "-",
    dims: Dims = 2,
    method: Annotated[
        Literal["mle", "smle", "spectral"], Option(metavar="mle|smle|spectral", help="How the layout is found.")
    ] = "mle",
    force: Annotated[bool, Option("--force", help="Lay out a graph even if it shows no sign of space.")] = False,
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Turn a proximity graph into coordinates.

    Reads an edge table and writes `node side x y [z]`, in units of the spread. Rotation and mirror image are arbitrary.
    Nodes outside the largest component are left out.

    `mle` takes an uncleaned graph. It fits each node's activity, the share of crosslinks and the shape of the falloff,
    places the parts of a fused node as ID~1 and ID~2, and adds `error`, each position's standard error along one axis.
    It refuses a graph that is too sparse or not spatial; graph-stats tells more.

    `smle` is the spectral maximum likelihood of Weinstein et al., and `spectral` the eigenvectors that it starts from.
    Both need a clean graph.
    """
    from tomokit.graph.layouts import embed
    from tomokit.io.layouts import write_layouts

    lay_out = partial(embed, dims=dims, method=method, seed=seed, force=force)
    write_layouts(edges.read(source).map(lay_out, processes=True), output)
