from typing import Annotated, Literal

from typer import Option

from tomokit_tools._options import Header, Input, Output

EXAMPLE = """
simulate-volume --shape 60,12,12 | project-volume --depth 1000 --tables embryo
axial-genes embryo/x.tsv > peaks.tsv
"""


def main(
    source: Input = "-",
    threshold: Annotated[float, Option(min=0, metavar="Z", help="The z-score that a peak's sections exceed.")] = 1.0,
    min_length: Annotated[int, Option(min=1, metavar="N", help="Fewest consecutive sections of a peak.")] = 4,
    normalize: Annotated[
        Literal["total", "none"], Option(metavar="total|none", help="Divide each section by its total, or do not.")
    ] = "total",
    header: Header = None,
    output: Output = None,
) -> None:
    """Find the genes that peak along one axis.

    Reads one section table: a row a gene, a column a section, in cutting order. A gene's peak is its longest run of
    sections above the threshold. Writes gene, start, end, peak (sections, by name), length, z (at the peak), p and q,
    in the order of the peaks along the axis.

    p is the exact chance of so long a run if the sections were shuffled, and q is Benjamini-Hochberg over all genes
    that vary. Spike-ins are left out. Sections with under a twentieth of the typical total are passed over as
    failed, so a run may span them. Give --normalize none for a handful of genes, or values already normalised.
    """
    from tomokit.io.section_tables import read_section_table
    from tomokit.io.tables import write_table
    from tomokit.tomo.axial import find_axial_genes

    table = read_section_table(source, header=header)
    peaks = find_axial_genes(table, threshold=threshold, min_length=min_length, normalize=normalize == "total")
    write_table(peaks, output)
