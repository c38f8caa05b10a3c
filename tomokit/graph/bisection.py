"""Kernel helpers that bisect a small weighted graph as scikit-learn's spectral clustering with `cluster_qr` does.

The links among k members are given in one of two forms. Written out, they are the strict lower triangle, row after row.
As groups, every two members of a group are linked by the product of their weights in it.
"""

from typing import Any

import numpy as np

from tomokit.runtime.arrays import F64, I32, I64, F64x2
from tomokit.runtime.kernels import inline
from tomokit.runtime.vectors import add_scaled, dot

BASIS = 64  # Lanczos vectors before a restart
_RESTARTS = 40
_TOLERANCE = 1e-8


@inline
def _multiply(triangle: Any, group_start: I64, member: I32, weight: F64, x: F64, out: F64) -> None:
    """`out` = links @ `x`. The links are written out if there are no groups."""
    out[:] = 0
    for group in range(len(group_start) - 1):
        entries = range(np.uint64(group_start[group]), np.uint64(group_start[group + 1]))
        total = 0.0
        for entry in entries:
            total += weight[entry] * x[np.uint32(member[entry])]
        for entry in entries:
            at = np.uint32(member[entry])
            out[at] += weight[entry] * (total - weight[entry] * x[at])
    for i in range(len(x) if len(group_start) < 2 else 0):
        row, own, total = np.uint64(i * (i - 1) // 2), x[i], 0.0
        for j in range(np.uint64(i)):
            total += triangle[row + j] * x[j]
            out[j] += triangle[row + j] * own
        out[i] += total


@inline
def _top_eigenvector(diagonal: F64, beside: F64, pivot: F64, vector: F64) -> None:
    """Of a tridiagonal matrix with eigenvalues in [-1, 1], by Laguerre's method from above and inverse iteration."""
    size, shift = len(diagonal), 1 + 1e-9
    for _ in range(50):
        slope = curve = first = second = 0.0  # derivatives of the pivot, and of the determinant's logarithm
        inverse = 0.0
        for i in range(size):
            pull = beside[i - 1] ** 2 * inverse if i else 0.0
            curve = pull * (curve - 2 * slope * slope)
            slope = 1 + pull * slope
            pivot[i] = max(shift - diagonal[i] - pull, 1e-30)
            inverse = 1 / pivot[i]
            slope, curve = slope * inverse, curve * inverse
            first += slope
            second += slope * slope - curve
        step = size / (first + np.sqrt(max((size - 1) * (size * second - first * first), 0.0)))
        if not step > 1e-10:
            break
        shift -= step - 1e-12
    vector[:] = 1
    for _ in range(3):
        for i in range(1, size):
            vector[i] += beside[i - 1] / pivot[i - 1] * vector[i - 1]
        vector[size - 1] /= pivot[size - 1]
        for back in range(1, size):
            i = size - 1 - back
            vector[i] = (vector[i] + beside[i] * vector[i + 1]) / pivot[i]
        scale = 1 / np.sqrt(dot(vector, vector))
        for i in range(size):
            vector[i] *= scale


@inline
def bisect(triangle: Any, group_start: I64, member: I32, weight: F64, half: I32, rows: F64x2, small: F64x2) -> float:
    """Put 0 or 1 in `half` for each member of a connected graph, and return the normalized cut.

    The cut is negated if the eigenvector did not converge. `rows` is BASIS + 5 by k or more, and `small` 4 by BASIS.
    """
    k = len(half)
    degree, scale, x, y, trivial = rows[-1, :k], rows[-2, :k], rows[-3, :k], rows[-4, :k], rows[0, :k]
    x[:] = 1
    _multiply(triangle, group_start, member, weight, x, degree)
    volume = dot(degree, x)
    for i in range(k):
        scale[i], trivial[i] = 1 / np.sqrt(degree[i]), np.sqrt(degree[i] / volume)
        y[i] = (0.754877666 * (i + 1) ** 2) % 1 - 0.5  # a start with no pattern
    size, restarts, converged = 0, 0, False
    while not converged and restarts < _RESTARTS:
        for known in range(size + 1):
            add_scaled(y, -dot(y, rows[known, :k]), rows[known, :k])
        length = np.sqrt(dot(y, y))
        if size:
            small[1, size - 1] = length
            exhausted = length < _TOLERANCE or size == k - 1
            if exhausted or size == BASIS or (size >= 6 and size % 2 == 0):
                _top_eigenvector(small[0, :size], small[1], small[2], small[3, :size])
                converged = exhausted or length * abs(small[3, size - 1]) < _TOLERANCE
                if converged or size == BASIS:
                    y[:] = 0
                    for known in range(size):
                        add_scaled(y, small[3, known], rows[known + 1, :k])
                    size, restarts = 0, restarts + 1
                    continue
        size += 1
        newest = rows[size, :k]
        for i in range(k):
            newest[i] = y[i] / length
            x[i] = newest[i] * scale[i]
        _multiply(triangle, group_start, member, weight, x, y)
        for i in range(k):
            y[i] *= scale[i]
        small[0, size - 1] = dot(y, newest)
        add_scaled(y, -small[0, size - 1], newest)
        if size > 1:
            add_scaled(y, -small[1, size - 2], rows[size - 1, :k])
    # Members embed as (1, y). With two clusters the pivots of `cluster_qr` are the extremes of y,
    # and its rotation has a closed form.
    high, low = -np.inf, np.inf
    for i in range(k):
        y[i] *= scale[i] * np.sqrt(volume)
        high, low = max(high, y[i]), min(low, y[i])
    inside = 0.0
    for i in range(k):
        half[i] = abs(1 - low + y[i] * (1 + high)) >= abs(1 + high + y[i] * (low - 1))
        x[i] = half[i]
        inside += degree[i] * half[i]
    _multiply(triangle, group_start, member, weight, x, y)
    cut = outside = 0.0
    for i in range(k):
        cut += y[i] * (1 - half[i])
        outside += degree[i] * (1 - half[i])
    return (cut / inside + cut / outside) * (1 if converged else -1)
