import dataclasses
import itertools

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import false_discovery_control, hypergeom, zscore
from sklearn.metrics import adjusted_rand_score
from support.volume_oracles import dense

from tomokit.errors import DataError
from tomokit.tomo.axial import find_axial_genes
from tomokit.tomo.clusters import _sketch, cluster_genes
from tomokit.tomo.enrichment import enrich_clusters
from tomokit.tomo.phantoms import simulate_volume
from tomokit.tomo.section_table import SectionTable
from tomokit.tomo.sectioning import project_volume


@pytest.mark.parametrize("view", [lambda volume: volume, project_volume])
def test_clusters_recover_patterns_whatever_their_abundance(view):
    rng, volume = np.random.default_rng(0), simulate_volume(genes=61, pattern="blobs")
    kinds = rng.integers(5, size=61)
    values = volume.expand(kinds) * rng.lognormal(0, 3, (61, 1)) * rng.gamma(9, size=(61, len(volume.voxels)))
    values[60] = 2
    table = cluster_genes(view(dataclasses.replace(volume, values=values)), clusters=5)
    assert adjusted_rand_score(kinds[:60], table["cluster"]) == 1
    assert np.bincount(table["cluster"])[1:].tolist() == sorted(np.bincount(kinds[:60]), reverse=True)


@pytest.mark.parametrize(("shape", "error"), [((9, 8, 7), 1e-5), ((30, 30, 30), 0.03)])
def test_the_sketch_keeps_distances(shape, error):
    volume = simulate_volume(genes=30, shape=shape)
    ratios = pdist(_sketch(volume, 0)) / pdist(zscore(dense(volume), axis=1))
    assert np.sqrt(np.mean((ratios - 1) ** 2)) < error


def test_enrichment_matches_scipy():
    rng = np.random.default_rng(0)
    genes, labels = np.array([f"g{number}" for number in range(300)]), rng.integers(11, size=300)
    sets = {f"s{size}": [*rng.choice(genes, size, replace=False), "unclustered"] for size in range(2, 280, 9)}
    sets["planted"] = [*genes[labels == 10], *genes[labels == 10][:2], "g0"]
    table = enrich_clusters(pl.DataFrame({"gene": genes, "cluster": labels.astype(str)}), sets)
    assert table["cluster"].unique(maintain_order=True).to_list() == [str(number) for number in range(11)]
    for label in range(11):
        members, known = set(genes[labels == label]), [set(each) & set(genes) for each in sets.values()]
        p = hypergeom.sf([len(members & each) - 1 for each in known], 300, list(map(len, known)), len(members))
        found = table.filter(cluster=str(label))
        rows = [list(sets).index(name) for name in found["gene_set"]]
        assert len(rows) == sum(bool(members & each) for each in known)
        assert found["p"].to_numpy() == pytest.approx(p[rows], rel=1e-8, abs=0)
        assert found["q"].to_numpy() == pytest.approx(false_discovery_control(p)[rows], rel=1e-8, abs=0)
    assert table.sort("q")["gene_set"][0] == "planted"


def test_enrichment_says_when_no_gene_matches():
    clusters, sets = pl.DataFrame({"gene": ["shh", "gsc", "vox"], "cluster": [1, 1, 2]}), {"s": ["SHH", "GSC"]}
    with pytest.raises(DataError, match="--ignore-case"):
        enrich_clusters(clusters, sets)
    assert enrich_clusters(clusters, sets, ignore_case=True)["genes"].to_list() == ["shh,gsc"]


def section_table(genes, values):
    return SectionTable(genes, [f"s{n + 1}" for n in range(values.shape[1])], values, np.zeros(values.shape[1], bool))


def test_axial_p_is_the_share_of_all_orders():
    orders = np.array([np.isin(range(12), marked) for marked in itertools.combinations(range(12), 5)]) * 1.0
    table = section_table([f"g{number}" for number in range(len(orders))], orders)
    peaks = find_axial_genes(table, min_length=2, normalize=False)
    for length, p in peaks.select("length", "p").unique().iter_rows():
        assert p == pytest.approx((peaks["length"] >= length).sum() / len(orders))
    assert sorted(peaks["length"].unique()) == [2, 3, 4, 5]


def test_a_peak_is_found_through_uneven_depth_and_a_failed_section():
    rng = np.random.default_rng(0)
    rates = np.full((201, 50), 30.0)
    rates[[0, 200], 20:28] *= [5, 5, 5, 5, 8, 5, 5, 5]
    depth = np.where(np.arange(50) < 8, 3, 1) * np.where(np.arange(50) == 22, 0.001, 1)
    table = section_table([*(f"g{number}" for number in range(200)), "ERCC-00002"], rng.poisson(rates * depth) * 1.0)
    found = find_axial_genes(table).filter(pl.col("q") < 0.05)
    assert found.select("gene", "start", "end", "peak").rows() == [("g0", "s21", "s28", "s25")]
