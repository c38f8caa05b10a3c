"""What `make bench` times."""

from typing import NamedTuple

WRITTEN = ",io.hdf5.write_hdf5"  # for functions whose values are worked out as they are written


class Case(NamedTuple):
    """A command on files of inputs.py. `{N}` stands for N at the usual size, and scales with it."""

    command: str
    functions: str  # behind the command, under `tomokit.`
    cold: bool = True  # whether it needs kernels that no earlier case of its command has
    growth: float = 10  # of the job, from the usual input to the large one


PATHS, NCUT, EMBED = "graph.paths.count_indirect_paths", "graph.ncut.split_by_cut", "graph.layouts.embed"
CTFACTOMO, PLOT = "tomo.ctfactomo.fit_ctfactomo", "plot.pictures.plot_input"
CASES = [
    Case("simulate-graph --nodes {20000} --spurious 0.1 --fused 0.02 --spread 12", "graph.simulation.simulate_graph"),
    Case("indirect-paths sparse.tsv", PATHS),
    Case("indirect-paths dense.tsv", PATHS, cold=False, growth=10**1.5),  # a product of matrices
    Case("indirect-paths hubs.tsv", PATHS, cold=False),
    Case("indirect-paths shuffled.tsv", PATHS, cold=False),
    Case("indirect-paths barcodes.tsv", PATHS, cold=False),
    Case("indirect-paths packed.tsv.gz", PATHS, cold=False),
    Case("indirect-paths cells.tsv", PATHS, cold=False),
    Case("indirect-paths thin.tsv --length 5", PATHS),
    Case("indirect-paths thin.tsv --length 7", PATHS, cold=False),
    Case("filter scored.tsv --below 2", "filtering.filter_rows"),
    Case("filter scored.tsv --quantile 0.1", "filtering.filter_rows", cold=False),
    Case("prune-graph sparse.tsv", "graph.structure.prune_graph"),
    Case("split-nodes sparse.tsv --method ncut --quantile 0.02", NCUT),
    Case("split-nodes thin_hubs.tsv --method ncut --quantile 0.02", NCUT, cold=False),
    Case("split-nodes noisy.tsv", "graph.fusions.split_fused"),
    Case("score-edges noisy.tsv", "graph.crosslinks.score_edges"),
    Case("embed sparse.tsv", EMBED),
    Case("embed letters.tsv", EMBED, cold=False),
    Case("embed letters.tsv --method smle", EMBED),
    Case("embed few_cells.tsv", "groups.Groups.map", cold=False),
    Case("graph-stats noisy.tsv", "graph.statistics.graph_statistics"),
    Case("annotate-nodes coords.tsv --labels labels.tsv", "io.annotations.join_labels"),
    Case("score-recon coords.tsv --truth coords.tsv", "io.scoring.score_table"),
    Case("plot-recon coords.tsv --format png", PLOT),
    Case("plot-recon coords.tsv --format html", PLOT, cold=False),
    Case("merge-shards shard1 shard2", "shards.merge_shards"),
    Case("simulate-volume --genes {1000}", "tomo.phantoms.simulate_volume" + WRITTEN),
    Case("bin-spots spots.tsv --shape 12,10,8", "tomo.binning.bin_spots" + WRITTEN),
    Case("project-volume volume.h5 --depth 1000", "tomo.sectioning.project_volume"),
    Case("load-sections x.tsv tables/y.tsv tables/z.tsv --mask tables/mask.npy", "tomo.assemble.assemble_sections"),
    Case("denoise-sections sections.h5", "tomo.denoise.denoise_sections"),
    Case("ipf sections.h5", "tomo.ipf.fit_ipf"),
    Case("ipf holes.h5", "tomo.ipf.fit_ipf", cold=False),
    Case("ipf sections.h5 --smooth", "tomo.ctfactomo.fit_smooth_ipf", cold=False),
    Case("ctfactomo sections.h5", CTFACTOMO),
    Case("ctfactomo sections.h5 --published --rank 200 --max-iter 50 --tol 0", "tomo.published.fit_published"),
    Case("score-recon fitted.h5 --truth volume.h5", "tomo.scores.score_volume"),
    Case("export-recon fitted.h5", "io.export.export_volume"),
    Case("export-recon fitted.h5 --format h5ad", "io.export.export_volume", cold=False),
    Case("export-recon fitted.h5 --format tiff", "io.export.export_volume", cold=False),
    Case("moran recon.h5", "tomo.moran.measure_moran"),
    Case("moran fitted.h5 --against slice.tsv --slices z", "tomo.bivariate.compare_moran", cold=False),
    Case("align-slices slice.tsv slice.tsv", "tomo.alignment.align_slices"),
    Case("cluster-genes recon.h5", "tomo.clusters.cluster_genes"),
    Case("enrich-clusters clusters.tsv --gene-sets sets.gmt", "tomo.enrichment.enrich_clusters"),
    Case("axial-genes x.tsv", "tomo.axial.find_axial_genes"),
    Case("recon-strips strips.tsv --mask mask.npy", "tomo.strips.reconstruct_strips"),
    Case("plot-recon recon.h5 --format png", PLOT, cold=False),
]
