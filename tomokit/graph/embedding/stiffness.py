"""The layout's slow modes, for the preconditioner.

Near its optimum the likelihood is a web of springs, one along each count. Bending a long arm barely stretches
them, so gradient steps bend it very slowly. The web's response to smooth forces is solved on a coarse grid instead.
"""

import itertools
from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from tomokit.graph.embedding.links import Links
from tomokit.runtime.arrays import F64, F64x2

BENDING_EXTENT = 8.0  # spreads, below which a layout has no slow modes
FINEST_SPACING = 2.0
NODES_PER_KNOT = {2: 20, 3: 60}
MOST_KNOTS = {2: 20_000, 3: 700}  # the factorisation fills in much faster in 3D
SPRINGS_PER_KNOT = 120
SLACK_SHARE = 0.02


def smooth_response(links: Links, positions: F64x2, pull: F64) -> Callable[[F64x2], F64x2]:
    """A function from forces on the nodes to the smooth displacement they cause; `pull` is each edge's strength."""
    if np.ptp(positions, axis=0).max() < BENDING_EXTENT:
        return np.zeros_like
    dims = positions.shape[1]
    interpolate = _interpolation(positions)
    knots = interpolate.shape[1]
    stride = max(1, len(pull) // (SPRINGS_PER_KNOT * knots))
    # A crosslink pulls next to nothing, but as a spring between far knots it would fill the factors in.
    taken = stride * np.flatnonzero(pull[::stride] > SLACK_SHARE * links.weight[::stride])
    first, second, strength = links.first[taken], links.second[taken], pull[taken] * stride
    stretch = interpolate[first] - interpolate[second]
    along = (positions[first] - positions[second]) * np.sqrt(4 * strength)[:, None]
    springs = sp.hstack([sp.diags_array(along[:, axis]) @ stretch for axis in range(dims)], format="csr")
    # Knots that hold few nodes are sampled badly, and rigid motions cost nothing: keep both from running away.
    tension = stretch.T @ sp.diags_array(0.003 * strength) @ stretch
    mass = interpolate.T @ links.totals
    unsampled = stride * links.weight.mean()
    anchor = sp.diags_array(2e-6 * mass + unsampled / (1 + mass / (10 * unsampled)) ** 2)
    hessian = springs.T @ springs + sp.kron(sp.eye_array(dims), tension + anchor)
    factors = splu(hessian.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    restrict = interpolate.T

    def respond(forces: F64x2) -> F64x2:
        return interpolate @ factors.solve((restrict @ forces).T.ravel()).reshape(dims, knots).T

    return respond


def _interpolation(positions: F64x2) -> sp.csr_array:
    """Multilinear weights from the corners of the occupied cells to the nodes."""
    nodes, dims = positions.shape
    corners = np.array(list(itertools.product((0, 1), repeat=dims)))
    most = max(2**dims, min(MOST_KNOTS[dims], nodes // NODES_PER_KNOT[dims]))
    offsets = positions - positions.min(0)
    spacing = max(FINEST_SPACING, (np.prod(offsets.max(0) + 1) / (100 * nodes)) ** (1 / dims))
    while True:
        cells = (offsets / spacing).astype(np.int64)
        strides = np.cumprod([1, *(cells.max(0)[:-1] + 2)])
        keys = cells @ strides
        used = np.zeros(keys.max() + strides.sum() + 1, bool)
        used[(np.flatnonzero(np.bincount(keys))[:, None] + corners @ strides).ravel()] = True
        if used.sum() <= most:
            break
        spacing *= max(1.15, (used.sum() / most) ** (1 / dims))
    within = offsets / spacing - cells
    weights = np.ones((nodes, 1))
    for axis in range(dims):
        weights = (weights[:, :, None] * np.stack([1 - within[:, axis], within[:, axis]], 1)[:, None]).reshape(
            nodes, -1
        )
    columns = (np.cumsum(used, dtype=np.int32) - 1)[keys[:, None] + corners @ strides]
    starts = np.arange(nodes + 1, dtype=np.int32) * len(corners)
    return sp.csr_array((weights.ravel(), columns.ravel(), starts), (nodes, used.sum()))
