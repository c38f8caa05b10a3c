"""Exact integers of any size from floating-point kernels.

Doubles give a large sum's leading bits. The same sum, taken modulo a few small numbers, gives the rest.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from tomokit.runtime.arrays import F64
from tomokit.runtime.kernels import inline

EXACT_BELOW = 2.0**53


@inline
def reduced(value: Any, modulus: float) -> Any:
    """Whole numbers of the same residue and no larger than `modulus`; with a modulus of 0, the values themselves."""
    return value - modulus * np.rint(value / modulus) if modulus else value


def refine(estimate: F64, error: float, residues: Callable[[int], F64], terms: int) -> np.ndarray:
    """The Python integers within `error` of `estimate` for which `residues(modulus)` gives the residues.

    The moduli are so small that a sum of `terms` products of two residues is exact.
    """
    value = np.frompyfunc(int, 1, 1)(estimate)
    offset: np.ndarray = np.zeros(len(estimate), np.int64)
    known = 1
    for modulus in _coprime_below(math.isqrt(2**52 // terms)):
        if known > 2 * error + 2:
            break
        if known * modulus >= 2**62:
            offset = offset.astype(object)
        lacking = (residues(modulus) - np.fmod(estimate, modulus)).astype(np.int64) - offset
        offset = offset + known * (lacking % modulus * pow(known, -1, modulus) % modulus)
        known *= modulus
    return value + np.where(offset > known // 2, offset - known, offset).astype(object)


def integer_series(values: np.ndarray) -> pl.Series:
    """Python integers as Int64 or Int128 where they fit, and else as their digits."""
    bits = int(values.max(initial=0)).bit_length()
    if bits < 64:
        return pl.Series(values.astype(np.int64))
    return pl.Series(values.tolist(), dtype=pl.Int128) if bits < 128 else pl.Series([str(value) for value in values])


def _coprime_below(limit: int) -> Iterator[int]:
    product = 1
    for candidate in range(limit, 1, -1):
        if math.gcd(candidate, product) == 1:
            product *= candidate
            yield candidate
