"""What `ipf` and `ctfactomo` share."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from tomokit.tomo.values import Reconstruction

Report = Annotated[str | None, Option(metavar="FILE", help="Also write a table of how well each gene fits.")]


def write_reconstruction(result: "Reconstruction", output: str | None, report: str | None) -> None:
    from tomokit.io.hdf5 import write_hdf5

    if report:
        import polars as pl

        from tomokit.io.tables import write_table

        write_table(pl.DataFrame({"gene": list(result.genes), **result.fit}), report)
    write_hdf5(result, output)
