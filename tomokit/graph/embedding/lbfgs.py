"""L-BFGS with a preconditioner, which SciPy's cannot take and without which a layout needs thousands of steps."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tomokit.runtime.arrays import F32, F64, I64, F32x2
from tomokit.runtime.kernels import simd_kernel
from tomokit.runtime.vectors import add_scaled, dot

HISTORY = 8
WINDOW = 5  # steps over which the fall in the loss is judged
LONGEST_MOVE = 3.0


class Minimum(NamedTuple):
    point: F64
    loss: float
    residual: float  # the fall in the loss per step when it stopped
    steps: int


def minimise(
    objective: Callable[[F64], tuple[float, F64]],
    point: F64,
    precondition: Callable[[F64], F64],
    *,
    tolerance: float,
    max_steps: int,
) -> Minimum:
    """Descend until the loss falls by less than `tolerance` a step. `precondition` is roughly the inverse Hessian."""
    loss, gradient = objective(point)
    moves, changes = np.empty((2, HISTORY, len(point)), np.float32)
    curvatures, weights = np.empty((2, HISTORY))
    remembered: list[int] = []
    losses, scale, residual = [loss], 0.5, np.inf
    while len(losses) <= max_steps and residual > tolerance:
        order = np.array(remembered, np.int64)
        direction = gradient.copy()
        _unwind(moves, changes, curvatures, order, weights, direction)
        direction = precondition(direction)
        longest = _rewind(moves, changes, curvatures, order, weights, scale, direction)
        slope, length = gradient @ direction, min(1.0, LONGEST_MOVE / max(longest, 1e-300))
        for _ in range(12):
            trial = point - length * direction
            trial_loss, trial_gradient = objective(trial)
            if trial_loss <= loss - 1e-4 * length * slope:
                break
            best = float(length**2 * slope / (2 * (trial_loss - loss + length * slope)))
            length = min(best, length / 2) if best > length / 10 else length / 10
        else:
            if not remembered:  # not even the gradient leads downhill: the loss is at its rounding error
                return Minimum(point, loss, 0.0, len(losses) - 1)
            remembered.clear()
            continue
        slot = remembered.pop(0) if len(remembered) == HISTORY else min(set(range(HISTORY)) - set(remembered))
        curvatures[slot] = _remember(point, trial, gradient, trial_gradient, moves[slot], changes[slot])
        if curvatures[slot] > 0:
            remembered.append(slot)
            change = trial_gradient - gradient
            scale = curvatures[slot] / max(change @ precondition(change), 1e-300)
        point, loss, gradient = trial, trial_loss, trial_gradient
        losses.append(loss)
        if len(losses) > WINDOW:
            residual = (losses[-1 - WINDOW] - loss) / WINDOW
    return Minimum(point, loss, residual, len(losses) - 1)


@simd_kernel
def _unwind(moves: F32x2, changes: F32x2, curvatures: F64, order: I64, weights: F64, direction: F64) -> None:
    for age in range(len(order)):
        slot = order[len(order) - 1 - age]
        weights[slot] = dot(moves[slot], direction) / curvatures[slot]
        add_scaled(direction, -weights[slot], changes[slot])


@simd_kernel
def _rewind(
    moves: F32x2, changes: F32x2, curvatures: F64, order: I64, weights: F64, scale: float, direction: F64
) -> float:
    """Finish the two-loop recursion and return the direction's longest component."""
    for i in range(len(direction)):
        direction[i] *= scale
    for slot in order:
        add_scaled(direction, weights[slot] - dot(changes[slot], direction) / curvatures[slot], moves[slot])
    longest = 0.0
    for i in range(len(direction)):
        longest = max(longest, abs(direction[i]))
    return longest


@simd_kernel
def _remember(point: F64, trial: F64, gradient: F64, trial_gradient: F64, move: F32, change: F32) -> float:
    curvature = 0.0
    for i in range(len(point)):
        move[i], change[i] = trial[i] - point[i], trial_gradient[i] - gradient[i]
        curvature += np.float64(move[i]) * change[i]
    return curvature
