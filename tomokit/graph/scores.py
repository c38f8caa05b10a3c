"""How near a layout, or a cleaned graph, is to a known truth."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tomokit.errors import DataError
from tomokit.graph.assembly import code_values
from tomokit.graph.values import PART_SUFFIX, Graph, Layout, match_nodes, node_frame, pair_keys
from tomokit.runtime.arrays import F64, I64, F64x2
from tomokit.runtime.threads import parallel_blocks, parallel_map

NEIGHBOURS = 15


@dataclass(frozen=True)
class GraphScores:
    """A score that is undefined, such as the share of no fusions, is absent from `metrics`."""

    metrics: dict[str, float]
    per_node: pl.DataFrame


def score_layout(layout: Layout, truth: Layout, *, errors: pl.DataFrame | None = None) -> GraphScores:
    """`procrustes` (SciPy's disparity), `knn_overlap` (15 neighbours), `coverage` and `nodes`, over the nodes of both.

    Of the parts of a split node, the one nearest to its true place is judged. With the simulator's `errors`, the first
    two are also given without the fused nodes. Per node: `distance`, in the truth's units, and `knn_overlap`.
    """
    place = match_nodes(layout, truth, unsplit=True)
    own = np.flatnonzero(place >= 0)
    dims = max(layout.positions.shape[1], truth.positions.shape[1])
    found, true = (np.pad(each.positions, ((0, 0), (0, dims - each.positions.shape[1]))) for each in (layout, truth))
    alone = np.bincount(place[own], minlength=1)[place[own]] == 1
    if alone.sum() < 3:
        raise DataError(f"only {alone.sum()} of its {len(place):,} ids are in the truth; are they of the same graph?")
    if not alone.all():
        distance = _fit(found[own], true[place[own]], alone)[1]
        order = np.argsort(distance, kind="stable")
        own = np.sort(own[order[np.unique(place[own[order]], return_index=True)[1]]])
    disparity, distance = _fit(found[own], true[place[own]], slice(None))
    overlap = _overlap(found[own], true[place[own]])
    metrics = {
        "procrustes": disparity,
        "knn_overlap": overlap.mean(),
        "coverage": len(own) / len(true),
        "nodes": len(own),
    }
    if errors is not None:
        fusions = errors.filter(kind="fusion")
        fused = truth.names.is_in(pl.concat([fusions["node_a"], fusions["node_b"]]).implode()).to_numpy()
        sound = own[~fused[place[own]]]
        if len(sound) >= 3:
            metrics["procrustes_unfused"] = _fit(found[sound], true[place[sound]], slice(None))[0]
            metrics["knn_overlap_unfused"] = _overlap(found[sound], true[place[sound]]).mean()
    return GraphScores(metrics, node_frame(layout)[own].with_columns(distance=distance, knn_overlap=overlap))


def score_cleaning(graph: Graph, errors: pl.DataFrame) -> GraphScores:
    """How many of the simulator's `errors` a cleaned graph is rid of, and at what price.

    `crosslink_tpr` is the share of wholly spurious edges removed, `crosslink_fpr` that of the other edges, and
    `real_counts_lost` that of the real counts. `fusion_tpr` and `fusion_fpr` are the shares of fused and of sound nodes
    that were split. `split_quality` is the mean over the fused nodes that were split. Per node, for those that are
    fused or split: `fused`, `split` and `split_quality`.
    """
    totals = dict(errors.filter(pl.col("node_a").is_null()).select("kind", "count").iter_rows())
    if not {"nodes", "real_edges", "real_counts"} <= set(totals):
        raise DataError("the errors lack their totals; give the whole file of simulate-graph --errors")
    whole = graph.names.str.replace(PART_SUFFIX, "")
    crosslinks = errors.filter(kind="crosslink")
    number = code_values(pl.concat([whole, crosslinks["node_a"], crosslinks["node_b"]])).codes
    kept = np.sort(pair_keys(number[graph.first], number[graph.second]))
    stray = pair_keys(*number[graph.nodes :].reshape(2, -1))
    remaining = crosslinks.filter(np.append(kept, -1)[np.searchsorted(kept, stray)] == stray)
    spurious, still = (int((each["real_count"] == 0).sum()) for each in (crosslinks, remaining))
    real_edges = np.count_nonzero(np.diff(kept, prepend=-1)) - still  # the parts of split nodes may repeat a pair
    real_kept = graph.count.sum() - remaining["count"].to_numpy().sum()
    if real_edges > totals["real_edges"] or real_kept > totals["real_counts"]:
        raise DataError("it has edges that the simulation did not make; give the --errors of its own simulation")
    fusions = errors.filter(kind="fusion")
    fused = set(fusions["node_b"])
    split = set(whole.filter(whole != graph.names))
    nodes = pl.DataFrame({"node": sorted(fused | split)}, {"node": pl.String})
    nodes = nodes.with_columns(
        fused=pl.Series([node in fused for node in nodes["node"]], dtype=pl.Boolean),
        split=pl.Series([node in split for node in nodes["node"]], dtype=pl.Boolean),
    ).join(_split_quality(graph, whole, errors), "node", how="left", maintain_order="left")
    shares: dict[str, Any] = {
        "crosslink_tpr": (spurious - still, spurious),
        "crosslink_fpr": (totals["real_edges"] - real_edges, totals["real_edges"]),
        "real_counts_lost": (totals["real_counts"] - real_kept, totals["real_counts"]),
        "fusion_tpr": (len(fused & split), len(fused)),
        "fusion_fpr": (len(split - fused), totals["nodes"] - len(fused)),
        "split_quality": (nodes["split_quality"].sum(), nodes["split_quality"].count()),
    }
    return GraphScores({name: part / total for name, (part, total) in shares.items() if total > 0}, nodes)


def _split_quality(graph: Graph, whole: pl.Series, errors: pl.DataFrame) -> pl.DataFrame:
    """For each part, the larger share of its neighbours that reacted with one true molecule; averaged by node."""
    fusions, reactions = errors.filter(kind="fusion").unique("node_a"), errors.filter(kind="fused_reaction")
    molecule, partner = (
        pl.concat([reactions[a], reactions[b]]) for a, b in (("node_a", "node_b"), ("node_b", "node_a"))
    )
    node, partner = (each.replace(fusions["node_a"], fusions["node_b"]) for each in (molecule, partner))
    true = pl.DataFrame({"molecule": molecule, "node": node, "partner": partner}).unique()
    judged = ((whole != graph.names) & whole.is_in(fusions["node_b"].implode())).to_numpy()
    here, there = np.append(graph.first, graph.second), np.append(graph.second, graph.first)
    here, there = here[judged[here]], there[judged[here]]
    parts = pl.DataFrame({"part": here, "node": whole.gather(here), "partner": whole.gather(there)}).unique()
    best = (
        parts.join(true, ["node", "partner"])
        .group_by("part", "molecule")
        .len()
        .group_by("part")
        .agg(best=pl.max("len"))
    )
    shares = parts.group_by("node", "part").len().join(best, "part", how="left").sort("part")
    return shares.group_by("node").agg(split_quality=(pl.col("best").fill_null(0) / pl.col("len")).mean())


def _fit(found: F64x2, true: F64x2, by: Any) -> tuple[float, F64]:
    """The Procrustes disparity of the rows `by`, and each point's distance from its true place under that fit."""
    found, true = found - found[by].mean(0), true - true[by].mean(0)
    size, true_size = (float((each[by] ** 2).sum()) for each in (found, true))
    if not size or not true_size:
        raise DataError("all nodes lie at one place, so the layouts cannot be compared")
    left, singular, right = np.linalg.svd(found[by].T @ true[by])
    squares = ((found @ left @ right * (singular.sum() / size) - true) ** 2).sum(1)
    return float(squares[by].sum() / true_size), np.sqrt(squares)


def _overlap(found: F64x2, true: F64x2) -> F64:
    """Each point's share of nearest neighbours that both layouts agree on."""
    from scipy.spatial import KDTree

    k = min(NEIGHBOURS, len(true) - 1)
    trees = parallel_map(lambda points: KDTree(points, balanced_tree=False), (found, true))
    overlap = np.empty(len(true))

    def compare(low: int, high: int) -> None:
        rows = trees[1].indices[low:high]  # in the tree's order, searches find their nodes in the cache
        both = np.sort(np.hstack([_others(tree.query(tree.data[rows], k + 1)[1], rows) for tree in trees]))
        overlap[rows] = (both[:, 1:] == both[:, :-1]).sum(1) / k

    parallel_blocks(compare, len(true), 1 << 14)
    return overlap


def _others(nearest: np.ndarray, rows: I64) -> np.ndarray:
    """Leave out each point itself, which need not come first among points at one place."""
    return np.where(nearest[:, 1:] == rows[:, None], nearest[:, :1], nearest[:, 1:])
