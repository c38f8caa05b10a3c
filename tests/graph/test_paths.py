import dataclasses

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.edge_oracles import random_graph, square_matrix, walks_without_each_edge

from tomokit.errors import DataError
from tomokit.graph.convert import graph_from_frame, graph_from_matrix
from tomokit.graph.cycles import short_paths
from tomokit.graph.paths import count_indirect_paths
from tomokit.graph.walks import SparseWalks, dense_walks


@given(
    seed=st.integers(0, 999),
    length=st.sampled_from([2, 3, 3, 5, 7]),
    density=st.sampled_from([0.1, 0.3, 0.9]),
    largest=st.sampled_from([3, 300, 10**6, 2**52]),
    bipartite=st.booleans(),
)
def test_paths_are_exact_at_any_size(seed, length, density, largest, bipartite):
    graph = random_graph(seed, 12, density, largest, bipartite and length > 2)
    found = [int(value) for value in count_indirect_paths(graph, length=length)]
    assert found == walks_without_each_edge(graph, length)


@pytest.mark.parametrize("length", [3, 5])
def test_fractional_counts(length):
    graph = random_graph(1, 24, 0.2)
    graph = dataclasses.replace(graph, count=graph.count / 7)
    expected = walks_without_each_edge(graph, length, float)
    np.testing.assert_allclose(count_indirect_paths(graph, length=length), expected, rtol=1e-9)


@pytest.mark.parametrize("bipartite", [True, False])
@pytest.mark.parametrize("length", [5, 7])
@pytest.mark.parametrize("modulus", [0, 101])
@pytest.mark.parametrize("density", [0.02, 0.1])
def test_every_way_of_walking_gives_the_matrix_powers(bipartite, length, modulus, density):
    graph = random_graph(length, 170, density, bipartite=bipartite)
    proper = graph.first != graph.second
    weight, sparse = graph.count * proper, SparseWalks(graph, length)
    results = [dense_walks(graph, length, weight, modulus)]
    for sparse.lanes in (1, 32):
        results.append(sparse(weight, modulus))
    for steps in range(1, length + 1):
        expected = np.linalg.matrix_power(square_matrix(graph), steps)[graph.first, graph.second]
        for walks in results:
            assert not ((walks[steps] - expected) % (modulus or np.inf))[proper].any()


def test_cycles_agree_with_the_published_formula_on_a_graph_shared_among_threads():
    graph = random_graph(0, 1400, 0.05)
    matrix = square_matrix(graph)
    squares, w = (matrix**2).sum(0), graph.count
    expected = (matrix @ matrix @ matrix)[graph.first, graph.second]
    expected -= w * (squares[graph.first] + squares[graph.second] - w**2)
    assert (short_paths(graph, w, 3, 0, True) == expected).all()
    assert (count_indirect_paths(graph).to_numpy() == expected).all()


def test_hubs_joined_to_every_node():
    n = 200_000
    leaves = np.arange(1, n)
    ends = {"node_a": np.r_[0, 0 * leaves, leaves, leaves], "node_b": np.r_[0, leaves, 0 * leaves, leaves]}
    assert count_indirect_paths(graph_from_frame(pl.DataFrame(ends))).to_list() == [n - 1] + [1] * (3 * n - 3)


def test_normalize_divides_by_the_other_counts_of_the_ends():
    graph = graph_from_matrix(np.array([[2, 1], [3, 5], [1, 0]]))
    assert count_indirect_paths(graph, normalize=True).to_list() == [15 / 4, 30 / 10, 10 / 15, 6 / 3, 0]


def test_length_two_needs_one_kind_of_node():
    with pytest.raises(DataError, match="bipartite"):
        count_indirect_paths(random_graph(0, 8, 0.5), length=2)
