"""Random graphs, and plain slow twins of the kernels that clean them."""

import numpy as np

from tomokit.graph.convert import graph_from_matrix


def random_graph(seed, nodes, density, largest=4, bipartite=True):
    rng = np.random.default_rng(seed)
    shape = (nodes // 2 + seed % 3, nodes // 2 + 1) if bipartite else (nodes, nodes)
    counts = rng.integers(1, largest + 1, shape) * (rng.random(shape) < density)
    return graph_from_matrix(counts if bipartite else np.triu(counts) + np.triu(counts, 1).T, bipartite=bipartite)


def square_matrix(graph, dtype=float):
    """Nodes by nodes, without edges from a node to itself."""
    matrix = np.zeros((graph.nodes, graph.nodes), dtype)
    for x, y, count in zip(graph.first, graph.second, graph.count, strict=True):
        if x != y:
            matrix[x, y] = matrix[y, x] = count if dtype is float else int(count)
    return matrix


def walks_without_each_edge(graph, length, dtype=object):
    matrix, values = square_matrix(graph, dtype), []
    for x, y in zip(graph.first, graph.second, strict=True):
        without = matrix.copy()
        without[x, y] = without[y, x] = 0
        reached = without[x]
        for _ in range(length - 1):
            reached = reached.dot(without)
        values.append(0 if x == y else reached[y])
    return values


def published_cut(matrix, node):
    """The score by scikit-learn, the neighbours in one half, and the gap that makes the halves well defined."""
    from scipy.sparse.csgraph import connected_components
    from sklearn.cluster import SpectralClustering

    neighbours = np.flatnonzero(matrix[node])
    if len(neighbours) < 4:
        return np.nan, None, 1
    others = np.delete(matrix[:, neighbours], node, axis=0)
    links = others.T @ others
    np.fill_diagonal(links, 0)
    components, labels = connected_components(links)
    degree, gap = links.sum(1), 1
    if components > 2 or not degree.all():
        return np.nan, None, 1
    if components == 1:
        labels = (
            SpectralClustering(2, affinity="precomputed", assign_labels="cluster_qr", random_state=0).fit(links).labels_
        )
        gap = np.diff(np.linalg.eigvalsh(links / np.sqrt(np.outer(degree, degree))))[-2]
    half = labels == labels[0]
    cut = links[half][:, ~half].sum()
    return cut / degree[half].sum() + cut / degree[~half].sum(), set(neighbours[half]), gap
