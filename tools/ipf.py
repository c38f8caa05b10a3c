from typing import Annotated

from typer import Option

from tomokit_tools._options import Input, Output
from tomokit_tools._reconstruct import Report, write_reconstruction

EXAMPLE = """
simulate-volume | project-volume --depth 500 > sections.h5
ipf sections.h5 --report fit.tsv -o classical.h5
"""


def main(
    source: Input = "-",
    max_iter: Annotated[int, Option(min=1, metavar="N", help="Most sweeps over the three axes.")] = 1000,
    tol: Annotated[float, Option(min=0, metavar="T", help="Residual at which a gene has converged.")] = 1e-5,
    report: Report = None,
    output: Output = None,
) -> None:
    """Reconstruct each gene by iterative proportional fitting."""
    from tomokit.io.hdf5 import read_hdf5
    from tomokit.tomo.ipf import fit_ipf
    from tomokit.tomo.values import Sections

    write_reconstruction(fit_ipf(read_hdf5(source, Sections), max_iter=max_iter, tol=tol), output, report)
