"""Numbers the distinct values of an array in order of first appearance, without sorting."""

import numpy as np
from numpy.typing import NDArray

from tomokit.runtime.arrays import I32, I64, U64
from tomokit.runtime.kernels import inline, kernel

_BATCH = 32


def number_distinct(keys: NDArray[np.int64] | NDArray[np.uint64], *, mostly_distinct: bool = False) -> tuple[I32, I32]:
    """Each key's number, and where each number first occurs. `keys` are 64-bit integers, fewer than 2^31."""
    words = np.ascontiguousarray(keys).view(np.uint64)
    codes, firsts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
    seen = np.empty(len(keys), np.uint64)
    state = np.zeros(3, np.int64)
    enough = (2 * len(keys) + 1).bit_length()
    bits = enough if mostly_distinct else min(enough, 18)
    while not _number(words, np.full(1 << bits, -1, np.int32), 64 - bits, seen, codes, firsts, state):
        bits = min(bits + 3, enough)  # the table stays as small as the values allow
    return codes, firsts[: state[1]].copy()


@inline
def _slot(key: np.uint64, shift: int) -> np.int64:
    return np.int64((((key >> np.uint64(31)) ^ key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(shift))


@kernel
def _number(keys: U64, table: I32, shift: int, seen: U64, codes: I32, firsts: I32, state: I64) -> bool:
    """Go on from row `state[0]` with `state[1]` values seen; False if the table fills first."""
    mask, count = len(table) - 1, state[1]
    for code in range(count):
        slot = _slot(seen[code], shift)
        while table[slot] >= 0:
            slot = (slot + 1) & mask
        table[slot] = code
    for row in range(state[0], len(keys)):
        if row % _BATCH == 0:  # loads with no branch between them wait for memory together
            touched = np.int64(0)
            for ahead in range(row, min(row + _BATCH, len(keys))):
                touched += np.int64(seen[max(table[_slot(keys[ahead], shift)], 0)])
            state[2] = touched
        slot = _slot(keys[row], shift)
        while table[slot] >= 0 and seen[table[slot]] != keys[row]:
            slot = (slot + 1) & mask
        if table[slot] < 0:
            if 2 * count > mask:
                state[0], state[1] = row, count
                return False
            table[slot], seen[count], firsts[count] = count, keys[row], row
            count += 1
        codes[row] = table[slot]
    state[1] = count
    return True
