"""RNA tomography: sections to volumes, and their analysis.

`Sections` come from `assemble_sections` or `project_volume`. A solver turns them into a `Reconstruction`, which stays
factored: `expand` gives chosen genes x tissue voxels as a NumPy array, in the order of `np.argwhere(mask)`. Whatever
takes a `Volume` takes a reconstruction too. Files are read and written by `tomokit.io`. Functions return new values,
raise `tomokit.errors.DataError` on unfit input, and report to the logger `tomokit`.

>>> truth = simulate_volume(genes=40, shape=(12, 10, 8))
>>> sections = project_volume(truth, depth=100)
>>> found = fit_ctfactomo(sections)
>>> found.expand(found.gene_indices(["gene7"])).shape == (1, truth.mask.sum())
True
>>> score_volume(found, truth).metrics["mse"] < score_volume(fit_ipf(sections), truth).metrics["mse"]
True
"""

from typing import TYPE_CHECKING

from tomokit.runtime.exports import lazy_exports

if TYPE_CHECKING:
    from tomokit.tomo.alignment import align_slices
    from tomokit.tomo.assemble import assemble_sections
    from tomokit.tomo.axial import find_axial_genes
    from tomokit.tomo.binning import bin_spots
    from tomokit.tomo.bivariate import compare_moran
    from tomokit.tomo.clusters import cluster_genes
    from tomokit.tomo.ctfactomo import fit_ctfactomo, fit_smooth_ipf
    from tomokit.tomo.denoise import denoise_sections
    from tomokit.tomo.enrichment import enrich_clusters
    from tomokit.tomo.ipf import fit_ipf
    from tomokit.tomo.mask_fit import Placement
    from tomokit.tomo.moran import measure_moran
    from tomokit.tomo.phantoms import simulate_volume
    from tomokit.tomo.published import Objective, fit_published, suggest_rank
    from tomokit.tomo.scores import VolumeScores, score_volume
    from tomokit.tomo.section_table import SectionTable
    from tomokit.tomo.sectioning import project_volume
    from tomokit.tomo.spots import Spots
    from tomokit.tomo.strips import Strips, cut_strips, reconstruct_strips
    from tomokit.tomo.tuning import tune_published
    from tomokit.tomo.values import Convergence, Expression, Reconstruction, Sections, Step, Volume
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = [
    "Convergence",
    "Expression",
    "Objective",
    "Placement",
    "Reconstruction",
    "SectionTable",
    "Sections",
    "Spots",
    "Step",
    "Strips",
    "Volume",
    "VolumeScores",
    "align_slices",
    "assemble_sections",
    "bin_spots",
    "cluster_genes",
    "compare_moran",
    "cut_strips",
    "denoise_sections",
    "enrich_clusters",
    "find_axial_genes",
    "fit_ctfactomo",
    "fit_ipf",
    "fit_published",
    "fit_smooth_ipf",
    "measure_moran",
    "project_volume",
    "reconstruct_strips",
    "score_volume",
    "simulate_volume",
    "suggest_rank",
    "tune_published",
]
