import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from support.edge_oracles import random_graph, square_matrix

from tomokit.errors import DataError
from tomokit.graph import graph_from_frame, graph_from_matrix, graph_to_frame, graph_to_matrix, prune_graph


@given(seed=st.integers(0, 999), least=st.integers(0, 6), density=st.floats(0.03, 0.2), bipartite=st.booleans())
def test_pruning_is_repeated_removal_and_then_the_largest_component(seed, least, density, bipartite):
    graph = random_graph(seed, 30, density, 3, bipartite)
    keep = np.ones(graph.nodes, bool)
    for _ in range(graph.nodes):
        inside = graph.count * keep[graph.first] * keep[graph.second]
        keep &= [inside @ (1 * (graph.first == node) + (graph.second == node)) >= least for node in range(graph.nodes)]
    if keep.any():
        label = connected_components(square_matrix(graph)[keep][:, keep])[1]
        keep[keep] = label == np.bincount(label).argmax()
    expected = graph_to_frame(graph).filter(keep[graph.first] & keep[graph.second])
    assert graph_to_frame(prune_graph(graph, min_count=least)).equals(expected)


@pytest.mark.parametrize("bipartite", [True, False])
def test_matrices_and_frames_come_back(bipartite):
    counts = np.array([[2, 0, 0.5], [0, 0, 0], [0.5, 0, 7]])
    graph = graph_from_matrix(sp.csr_matrix(counts), bipartite=bipartite)
    assert (graph_to_matrix(graph).toarray() == counts).all()
    frame = graph_to_frame(graph.with_column("note", np.arange(graph.edges)))
    assert graph_to_frame(graph_from_frame(frame)).equals(frame)


@pytest.mark.parametrize(
    "make",
    [
        lambda: graph_from_matrix(np.array([[-1.0]])),
        lambda: graph_from_matrix(np.array([[np.nan]])),
        lambda: graph_from_matrix(np.array([[0, 1], [2, 0]]), bipartite=False),
        lambda: graph_from_frame(pl.DataFrame({"a": ["u", None], "b": ["v", "w"]})),
        lambda: graph_from_frame(pl.DataFrame({"a": [1, 2], "b": [2, 1]})),
        lambda: graph_from_frame(pl.DataFrame({"a": ["u"], "b": ["v"], "marker": ["CD3"]})),
        lambda: graph_from_frame(pl.DataFrame({"a": ["u"], "b": ["v"]}), columns=["a", "c"]),
    ],
)
def test_unfit_values_are_refused(make):
    with pytest.raises(DataError):
        make()
