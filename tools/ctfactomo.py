from typing import Annotated, Any, Literal

from typer import BadParameter, Option

from tomokit_tools._options import Input, Output, Seed, ShardOption
from tomokit_tools._reconstruct import NetworkOptions, Report, finite, given, write_reconstruction

EXAMPLE = """
simulate-volume | project-volume --depth 500 > sections.h5
ctfactomo sections.h5 --report fit.tsv -o recon.h5
ctfactomo sections.h5 --published --rank 20 --max-iter 200 -o published.h5
"""


def _number(*flag: str, metavar: str, help: str, default: str) -> Any:
    return Option(*flag, min=0, metavar=metavar, callback=finite, help=help, show_default=default)


def main(
    source: Input = "-",
    *,
    network: NetworkOptions,
    rank: Annotated[
        int | None, Option(min=1, metavar="R", help="Number of shared patterns.", show_default="from the sections")
    ] = None,
    beta: Annotated[float | None, _number(metavar="B", help="Weight of smoothness.", default="6; published 1")] = None,
    max_iter: Annotated[
        int | None, Option(min=1, metavar="N", help="Most rounds.", show_default="300; published 1000")
    ] = None,
    tol: Annotated[
        float | None, _number(metavar="T", help="Residual, or published: relative change, to stop at.", default="1e-4")
    ] = None,
    published: Annotated[bool, Option("--published", help="Use the paper's objective and update rule.")] = False,
    alpha: Annotated[
        float | None, _number(metavar="A", help="Published: weight of expression outside the mask.", default="100")
    ] = None,
    ridge: Annotated[
        float | None, _number("--lambda", metavar="L", help="Published: weight of the squared factors.", default="1")
    ] = None,
    reduction: Annotated[
        Literal["sum", "mean"] | None,
        Option(metavar="sum|mean", help="Published: compare section sums or means.", show_default="sum"),
    ] = None,
    tune: Annotated[bool, Option("--tune", help="Published: choose alpha and beta on the paper's grid.")] = False,
    shard: ShardOption = None,
    seed: Seed = 0,
    report: Report = None,
    output: Output = None,
) -> None:
    """Reconstruct all genes together, from three profiles each.

    Reads sections and writes a reconstruction, both HDF5; the result stays factored. The default needs no tuning and
    draws no random start. It corrects the sections' efficiencies, shrinks the counting noise by what all genes share,
    finds their common 3D patterns, and rescales each gene's mixture of them to its profiles inside the mask. A share
    B / (1 + B) of the predicted patterns is applied. A network counts as far as the tables show that neighbours are
    alike; genes that it lacks are kept.

    --published is the CTFacTomo paper's method: a non-negative tensor factorisation with penalties on expression
    outside the mask, on roughness along the axes and the network, and on the factors. Its rank defaults to the number
    of principal components that explain 99% of each table, summed. --tune fits 36 pairs of alpha and beta and keeps
    the closest fit with under 0.01% of the expression outside the mask; --shard spreads those over jobs.

    --report writes gene, total and misfit (against the measured sections: 0 is perfect, 1 is no overlap), and for the
    default also residual (the share by which the solver missed its targets) and converged.
    """
    weights = given(alpha=alpha, ridge=ridge, reduction=reduction)
    if (weights or tune) and not published:
        raise BadParameter("--alpha, --lambda, --reduction and --tune need --published")
    if tune and (alpha is not None or beta is not None):
        raise BadParameter("--tune chooses --alpha and --beta; leave them out")
    if shard and (report or not tune):
        raise BadParameter("it needs --tune, and cannot write --report", param_hint="--shard")

    from tomokit.io.hdf5 import read_hdf5
    from tomokit.io.tuning_shards import tune_shard
    from tomokit.shards import Shard
    from tomokit.tomo.ctfactomo import fit_ctfactomo
    from tomokit.tomo.published import Objective, fit_published
    from tomokit.tomo.tuning import tune_published
    from tomokit.tomo.values import Sections

    try:
        part = Shard.parse(shard) if shard else None
    except ValueError as error:
        raise BadParameter(str(error), param_hint="--shard") from error
    sections = read_hdf5(source, Sections)
    options = given(network=network.read(sections.genes), rank=rank, max_iter=max_iter, tol=tol)
    objective = Objective(**weights, **given(beta=beta))
    if part:
        tune_shard(sections, objective, part, output, seed=seed, **options)
    elif published:
        fit = tune_published if tune else fit_published
        write_reconstruction(fit(sections, objective, seed=seed, **options), output, report)
    else:
        write_reconstruction(fit_ctfactomo(sections, **options, **given(beta=beta)), output, report)
