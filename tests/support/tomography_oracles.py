"""Dense, slow statements of what the tomography solvers compute."""

import itertools

import numpy as np

from tomokit.tomo.values import Sections


def random_mask(shape, seed, share=0.7):
    mask = np.random.default_rng(seed).random(shape) < share
    mask.flat[0] = True
    return mask


def members(mask):
    """For each axis, tissue voxels x sections: 1 where the voxel lies in the section."""
    return [np.eye(size)[index] for size, index in zip(mask.shape, np.nonzero(mask), strict=True)]


def sections_of(tables, mask, **fields):
    return Sections(genes=[f"g{gene}" for gene in range(len(tables[0]))], mask=mask, raw=tuple(tables), **fields)


def cut(values, mask, *, depth=None, efficiency=0.0, specimens=0.0, seed=0):
    """Sections of genes x voxels, with log-normal errors for each section and for each gene and axis."""
    rng = np.random.default_rng(seed)
    scale = depth * len(values) / values.sum() if depth else 1.0
    tables = []
    for member in members(mask):
        errors = rng.lognormal(0, efficiency, member.shape[1]) * rng.lognormal(0, specimens, (len(values), 1))
        table = values @ member * scale * errors
        tables.append(rng.poisson(table).astype(float) if depth else table)
    return sections_of(tables, mask, scale=scale)


def rescaled(start, mask, targets, sweeps):
    """Genes x voxels after rescaling to the x, y and z targets in turn."""
    volume = start.astype(float)
    for _, (target, member) in itertools.product(range(sweeps), zip(targets, members(mask), strict=True)):
        sums = volume @ member
        volume *= np.divide(target, sums, out=np.zeros_like(sums), where=sums > 0) @ member.T
    return volume


def laplacian(adjacency, links):
    degrees = adjacency.sum(1)
    scaled = adjacency / np.sqrt(np.maximum(np.outer(degrees, degrees), 1e-300))
    return np.diag(scaled.sum(1)) - links * scaled


def published_loss(factors, sections, objective, network, links=True):
    """The paper's four terms on the dense tensor. Without `links`, the Laplacians keep only their diagonals."""
    tensor = np.einsum("gr,xr,yr,zr->gxyz", *factors)
    is_mean = objective.reduction == "mean"
    loss = objective.ridge * sum(np.sum(factor**2) for factor in factors)
    for table, others in zip(sections.tables, [(2, 3), (1, 3), (1, 2)], strict=True):
        divisor = sections.mask.size / table.shape[1] if is_mean else 1
        loss += np.sum(((table - tensor.sum(others)) / divisor) ** 2)
    outside = tensor.mean(0) if is_mean else tensor.sum(0)
    loss += objective.alpha * np.sum(outside[~sections.mask] ** 2)
    graphs = [np.zeros((len(tensor),) * 2) if network is None else network.toarray()]
    graphs += [np.eye(size, k=1) + np.eye(size, k=-1) for size in sections.mask.shape]
    for axis, graph in enumerate(graphs):
        rough = np.tensordot(laplacian(graph, links), tensor, (1, axis))
        loss += objective.beta * np.sum(np.moveaxis(tensor, axis, 0) * rough)
    return loss


def relative_error(found, truth):
    """The mean squared error against genes x voxels, as a share of their mean square."""
    return np.mean((found.expand(np.arange(len(truth))) / found.scale - truth) ** 2) / np.mean(truth**2)
