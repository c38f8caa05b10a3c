"""Values of a `Volume` that are worked out when asked for, so that genes x voxels is never held whole."""

from collections.abc import Callable
from dataclasses import dataclass

from tomokit.runtime.arrays import I64, F64x2


@dataclass(frozen=True)
class ComputedRows:
    shape: tuple[int, int]
    compute: Callable[[I64], F64x2]

    def __getitem__(self, rows: I64) -> F64x2:
        return self.compute(rows)
