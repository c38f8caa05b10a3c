from typing import Annotated

from typer import Option

from tomokit_tools._options import Output, Seed

EXAMPLE = """
simulate-graph --shape letters --spurious 0.1 --fused 0.05 --truth truth.tsv --errors errors.tsv > edges.tsv
"""


def main(
    shape: Annotated[str, Option(metavar="NAME|IMAGE|POINTS", help="A built-in shape, an image or a table.")] = "disk",
    nodes: Annotated[
        int | None,
        Option(min=2, metavar="N", help="Molecules of both sides together.", show_default="4000, or a table's rows"),
    ] = None,
    amplitude: Annotated[float, Option(min=0, metavar="A", help="Mean count of two molecules at one place.")] = 1.0,
    spread: Annotated[float, Option(min=0, metavar="S", help="Distance at which the mean count falls to 1/e.")] = 20.0,
    dims: Annotated[
        int | None, Option(min=2, max=3, metavar="2|3", help="Number of dimensions.", show_default="the shape's own")
    ] = None,
    spurious: Annotated[
        float, Option(min=0, metavar="F", help="Crosslinks to add, as a share of the real counts.")
    ] = 0,
    fused: Annotated[
        float, Option(min=0, max=1, metavar="F", help="Share of molecules that share an id in pairs.")
    ] = 0,
    bias: Annotated[float, Option(min=0, max=1, metavar="F", help="Share of molecules that are more reactive.")] = 0,
    bias_factor: Annotated[
        float, Option(min=0, max=1000, metavar="X", help="How many times as reactive those are.")
    ] = 5,
    unipartite: Annotated[bool, Option("--unipartite", help="Make one kind of molecule, not two.")] = False,
    truth: Annotated[str | None, Option(metavar="FILE", help="Write every molecule's coordinates here.")] = None,
    errors: Annotated[str | None, Option(metavar="FILE", help="Write the crosslinks and fusions here.")] = None,
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Simulate a proximity graph with a known truth.

    Places molecules of two kinds in a shape and draws Poisson(A exp(-d^2/S^2)) counts for each pair at distance d.
    Writes an edge table, `node_a node_b count`. --truth and --errors write what score-recon compares with.

    Flat shapes: disk, square, ring, letters, spiral, comb, star, dumbbell, holes, uneven. They grow with --nodes, to
    hold 0.1 nodes per unit area; 4,000 nodes in letters fill 450 x 200. With --dims 3 the first three become ball, cube
    and torus, and the others slabs. Solid shapes: ball, cube, torus, helix, with 0.003 nodes per unit volume; sphere is
    a closed surface with 0.1 per unit area.

    In an image (PNG, JPEG, GIF or TIFF; several pages make a volume) the unit is a pixel, and the density follows the
    contrast with the border. A table of points has the columns x y [z].
    """
    from tomokit.graph.simulation import simulate_graph
    from tomokit.io.edges import write_edges
    from tomokit.io.layouts import write_layouts
    from tomokit.io.shapes import read_shape
    from tomokit.io.tables import write_table

    drawn, points = read_shape(shape, dims)
    made = simulate_graph(
        drawn,
        nodes=nodes or points or 4000,
        amplitude=amplitude,
        spread=spread,
        spurious=spurious,
        fused=fused,
        bias=bias,
        bias_factor=bias_factor,
        bipartite=not unipartite,
        seed=seed,
    )
    if truth:
        write_layouts(made.truth, truth)
    if errors:
        write_table(made.errors, errors)
    write_edges(made.graph, output)
