from typing import Annotated

from typer import Option

from tomokit_tools._options import Input, Output
from tomokit_tools._parsing import names, positive
from tomokit_tools._shards import ShardOptions
from tomokit_tools._volumes import Genes, SliceAxis, StripWidth

EXAMPLE = """
simulate-volume --genes 20 --shape 16,16,4 > truth.h5
project-volume truth.h5 --strips 0,60,120 --depth 5000 --save-mask mask.npy > strips.tsv
recon-strips strips.tsv --mask mask.npy | score-recon --truth truth.h5
"""


def main(
    mask: Annotated[str, Option(metavar="FILE", help="Tissue mask, as for load-sections, or any tomokit HDF5 file.")],
    sharding: ShardOptions,
    source: Input = "-",
    genes: Genes = None,
    alpha: Annotated[
        float | None, Option(min=0, max=1e6, metavar="A", help="Penalty on the total.", show_default="chosen")
    ] = None,
    beta: Annotated[
        float | None, Option(min=0, max=1e6, metavar="B", help="Penalty on the variation.", show_default="chosen")
    ] = None,
    slice_axis: SliceAxis = "z",
    strip_width: StripWidth = 1.0,
    max_iter: Annotated[int, Option(min=1, metavar="N", help="Most steps of one fit.")] = 10_000,
    tol: Annotated[
        float, Option(metavar="T", callback=positive, help="Relative change over 25 steps at which a fit ends.")
    ] = 1e-3,
    output: Output = None,
) -> None:
    """Recover a volume from slices cut into strips, by the Tomographer model.

    Reads rows of gene, slice, angle, strip and value, as project-volume --strips writes them. Slices and strips count
    from 0. In z slices, strip numbers rise along x at 0 degrees and along y at 90, from the corner of the mask's grid
    that the cut meets first. A strip that no gene lists is unmeasured; one that only some list is 0 for the others.

    Each gene is fitted in each slice on its own, as negative binomial counts with penalties on the total and on the
    differences between neighbours. Unless given, their strengths are chosen by leaving out one angle at a time.

    Writes a dense volume (HDF5), which takes 4 bytes of memory for each gene and voxel. --shard divides the genes.
    """
    shard = sharding.chosen_shard()

    from tomokit.io.gene_shards import write_gene_shard
    from tomokit.io.hdf5 import read_hdf5, write_hdf5
    from tomokit.io.input import open_input
    from tomokit.io.masks import read_mask
    from tomokit.io.strips import read_strips
    from tomokit.shards import fingerprint
    from tomokit.tomo.strips import Strips, reconstruct_strips
    from tomokit.tomo.values import AXES, Volume, find_genes

    strips = read_strips(source, axis=AXES.index(slice_axis), width=strip_width)
    mask_file = open_input(mask)
    tissue = read_hdf5(mask_file).mask if mask_file.kind == "hdf5" else read_mask(mask_file, first_index=0)
    if wanted := names(genes):
        strips = strips.take(find_genes(strips.genes, wanted))

    def fit(strips: Strips) -> Volume:
        return reconstruct_strips(strips, tissue, alpha=alpha, beta=beta, tol=tol, max_iter=max_iter)

    if shard is None:
        write_hdf5(fit(strips), output)
    else:
        own = shard.pick(len(strips.genes))
        data = fingerprint(repr(strips.genes), strips.values, strips.slice, strips.angle, strips.strip, tissue)
        write_gene_shard(fit(strips.take(own)) if own else None, shard, output, total=len(strips.genes), data=data)
