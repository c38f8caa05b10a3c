from typing import Annotated

from typer import BadParameter, Option

from tomokit_tools._options import Header, Input, Output

EXAMPLE = """
simulate-graph --nodes 2000 --spurious 0.1 | indirect-paths > scored.tsv
filter scored.tsv --below 2 > clean.tsv
filter scored.tsv --quantile 0.1 --invert > weakest.tsv
"""


def main(
    source: Input = "-",
    below: Annotated[float | None, Option(metavar="X", help="Drop rows whose value is strictly below X.")] = None,
    above: Annotated[float | None, Option(metavar="X", help="Drop rows whose value is strictly above X.")] = None,
    quantile: Annotated[
        float | None, Option(min=0, max=1, metavar="Q", help="Drop rows whose value is strictly below the Q quantile.")
    ] = None,
    column: Annotated[
        str | None, Option(metavar="NAME", help="The column, by name or by number from 1.", show_default="the last")
    ] = None,
    by: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Take the quantile within each value of this column.", show_default="component"),
    ] = None,
    invert: Annotated[bool, Option("--invert", help="Keep the rows that would be dropped, and only those.")] = False,
    header: Header = None,
    output: Output = None,
) -> None:
    """Drop the rows of a table by the value in one column.

    Reads any table and writes the remaining rows as TSV, their fields unchanged, under the header if there was one.
    Give exactly one of --below, --above and --quantile. Quantiles interpolate linearly, as in NumPy; rows that tie with
    the cutoff stay. So does a row whose value is empty or NA, with a warning.

    Memory use is constant, except under --quantile or for Parquet in a pipe. With --column reads on a table of
    products, this is the read-count filter.
    """
    if sum(limit is not None for limit in (below, above, quantile)) != 1:
        raise BadParameter("give exactly one of --below, --above and --quantile")
    from tomokit.filtering import FIRST_NAMES, filter_rows
    from tomokit.io.output import open_output
    from tomokit.io.tables import read_table, stream_table

    known = (*FIRST_NAMES, *(name for name in (column, by) if name and not name.isdecimal()))
    if quantile is None:
        parts = stream_table(source, header=header, known=known)
    else:
        parts = iter([read_table(source, header=header, known=known)])
    with open_output(output) as file:
        file.writelines(
            filter_rows(parts, column=column, below=below, above=above, quantile=quantile, by=by, invert=invert)
        )
