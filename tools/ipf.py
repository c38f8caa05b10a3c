from typing import Annotated

from typer import Option

from tomokit_tools._options import Input, Output
from tomokit_tools._reconstruct import Report, finite, given, write_reconstruction

EXAMPLE = """
simulate-volume | project-volume --depth 500 > sections.h5
ipf sections.h5 --report fit.tsv -o classical.h5
denoise-sections sections.h5 | ipf --smooth -o smooth.h5
"""


def main(
    source: Input = "-",
    smooth: Annotated[bool, Option("--smooth", help="Start each gene from a smooth guess, not from the mask.")] = False,
    max_iter: Annotated[
        int | None, Option(min=1, metavar="N", help="Most sweeps over the three axes.", show_default="1000; smooth 300")
    ] = None,
    tol: Annotated[
        float | None,
        Option(
            min=0,
            metavar="T",
            callback=finite,
            help="Residual at which a gene stops.",
            show_default="1e-5; smooth 1e-4",
        ),
    ] = None,
    report: Report = None,
    output: Output = None,
) -> None:
    """Reconstruct each gene by iterative proportional fitting.

    Reads sections and writes a reconstruction, both HDF5. The mask is rescaled to a gene's x, y and z profile in turn
    until it meets all three. The gene's total is the mean of its three totals; missing sections are interpolated.

    With --smooth the start is a prediction of the gene's 3D pattern, whose smoothness is chosen from the sections, and
    a gene stops once it is well within its counting noise. On counts, run denoise-sections first.

    Profiles that no volume in the mask can meet give a finite compromise and a warning. --report writes gene, total,
    misfit (against the measured sections: 0 is perfect, 1 is no overlap), residual (the share by which the solver
    missed its targets) and converged.
    """
    from tomokit.io.hdf5 import read_hdf5
    from tomokit.tomo.ctfactomo import fit_smooth_ipf
    from tomokit.tomo.ipf import fit_ipf
    from tomokit.tomo.values import Sections

    fit = fit_smooth_ipf if smooth else fit_ipf
    write_reconstruction(fit(read_hdf5(source, Sections), **given(max_iter=max_iter, tol=tol)), output, report)
