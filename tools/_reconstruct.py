"""What `ipf`, `ctfactomo` and `denoise-sections` share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

if TYPE_CHECKING:
    from tomokit.tomo.values import Reconstruction

Report = Annotated[str | None, Option(metavar="FILE", help="Also write a table of how well each gene fits.")]


def finite(value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise BadParameter(f"expected a finite number, not {value}")
    return value


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set; the library has the defaults of the others."""
    return {name: value for name, value in options.items() if value is not None}


@dataclass(frozen=True)
class NetworkOptions:
    ppi: Annotated[
        str | None, Option(metavar="FILE", help="Gene network: BioGRID TAB3, STRING links, or a table of pairs.")
    ] = None
    ppi_names: Annotated[
        str | None, Option(metavar="FILE", help="STRING's info or alias file, which names its proteins.")
    ] = None
    ppi_score: Annotated[int, Option(min=0, max=1000, metavar="N", help="Least combined score of a STRING link.")] = 400

    def __post_init__(self) -> None:
        if self.ppi_names and not self.ppi:
            raise BadParameter("it needs --ppi", param_hint="--ppi-names")

    def read(self, genes: Sequence[str]) -> Any:
        if self.ppi is None:
            return None
        from tomokit.io.networks import read_network

        return read_network(self.ppi, genes, names=self.ppi_names, min_score=self.ppi_score)


def write_reconstruction(result: "Reconstruction", output: str | None, report: str | None) -> None:
    from tomokit.io.hdf5 import write_hdf5

    if report:
        import polars as pl

        from tomokit.io.tables import write_table

        write_table(pl.DataFrame({"gene": list(result.genes), **result.fit}), report)
    write_hdf5(result, output)
