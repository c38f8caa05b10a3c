"""Loops over vectors, for kernels. NumPy's own would allocate or call BLAS."""

import numpy as np

from tomokit.runtime.kernels import inline


@inline
def dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@inline
def add_scaled(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]
