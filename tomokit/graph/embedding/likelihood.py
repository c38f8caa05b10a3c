"""The likelihood of a model, with its gradient.

The amplitude is profiled out, which leaves  -sum n log(rate) + N log(the sum of the rates of all pairs).
"""

from typing import NamedTuple

import numpy as np

from tomokit.graph.embedding.field import gaussian_field
from tomokit.graph.embedding.links import Links
from tomokit.graph.embedding.model import CROWDING, Model
from tomokit.runtime.arrays import F32, F64, I32, I64, U8, F64x2
from tomokit.runtime.kernels import simd_kernel

TABLE_SIZE = 1024
TABLE_REACH = 28.0  # squared widths, past which even the least background outweighs a Gaussian
SLACK = 5.0  # the squared length at which a tether starts to give
MOST_SPENT = 0.7

# Tables of -log(rate) against the squared length, for models without a background.
PURE = np.array([0, 1e12]), np.array([0, 1e12])
_squares = np.arange(2 * TABLE_SIZE) * SLACK
TETHER = _squares, np.append(0, 2 * np.sqrt(SLACK * np.minimum(_squares[1:], _squares[-2])) - SLACK)


class Evaluation(NamedTuple):
    """The negative log likelihood and its gradients; those of the falloff are for the logs of its fields."""

    loss: float
    by_position: F64x2
    by_log_activity: F64
    by_falloff: F64
    amplitude: float  # the factor that turns rates into expected counts
    stray: float  # the share of the expected counts that are crosslinks
    in_halo: float
    reach: F64  # for each node, the mean of the core and halo over its possible partners


def spent_counts(links: Links, stray: float = 0.0) -> float:
    """The counts that say nothing of the scale, since a node can always be put beside one partner."""
    return min(links.nodes - 1, MOST_SPENT * (1 - stray) * links.totals.sum() / 2)


def evaluate(links: Links, model: Model, *, spent: float = 0.0, tethered: bool = False) -> Evaluation:
    """`spent` weights a prior that spreads each node evenly over the layout; without it sparse graphs swell.

    With no background, `tethered` lets a long edge pull with a fixed force, not one that grows with its length.
    """
    positions, falloff = model.positions, model.falloff
    activity, total = np.exp(model.log_activity), links.totals.sum() / 2
    partners = links.partner_sum(activity)
    stray_mass = activity * model.crowding
    stray_rates = stray_mass * links.partner_sum(stray_mass) * falloff.background
    core = gaussian_field(positions, activity, links.side_a)
    pairs = activity @ partners / 2
    core_sum = activity @ core[:, 0] / 2 + 1e-9 * pairs
    sums = np.array([stray_rates.sum() / 2, 0, 0])  # the all-pairs sum's derivatives by the falloff's fields
    reach = core[:, 0].copy()
    if falloff.halo:
        halo = gaussian_field(positions, activity * falloff.halo, links.side_a, falloff.width)
        # Widening the halo is shrinking the layout, so its derivative by the width follows from the gradient.
        sums[1:] = activity @ halo[:, 0] / 2, -np.einsum("i,ij,ij->", activity, halo[:, 1:], positions)
        reach += halo[:, 0]
    everything = core_sum + sums[0] + sums[1]
    amplitude = total / everything

    loss, by_position, by_falloff = _edge_terms(links, model, tethered)
    by_log_activity = amplitude * stray_rates + spent / pairs * activity * partners - links.totals
    _push(activity, core, amplitude - spent / core_sum, by_position, by_log_activity)
    if falloff.halo:
        _push(activity, halo, amplitude, by_position, by_log_activity)
    loss += total * (1 - np.log(amplitude)) - links.totals @ model.log_activity - spent * np.log(core_sum / pairs)
    by_falloff += amplitude * sums
    stray, in_halo = sums[:2] / everything
    return Evaluation(loss, by_position, by_log_activity, by_falloff, amplitude, stray, in_halo, reach / partners)


def _edge_terms(links: Links, model: Model, tethered: bool) -> tuple[float, F64x2, F64]:
    """-sum n log(rate) without the activities, and its gradients by the positions and the falloff."""
    falloff, by_position = model.falloff, np.empty_like(model.positions)
    squares: np.ndarray
    rows = 2 * int(model.level.max()) + 1
    if falloff.background:
        squares = np.linspace(0, TABLE_REACH * falloff.width**2, TABLE_SIZE)
        core, halo = falloff.parts(squares)
        backgrounds = falloff.background * CROWDING[:rows]
        rates = core + halo + backgrounds[:, None]
        table = -np.log(rates)
    else:
        squares, row = TETHER if tethered else PURE
        table = np.tile(row, (rows, 1))

    def pull(start: int, stop: int) -> F64x2:
        histogram = np.zeros_like(table)
        _pull(start, stop, *links.lists, model.positions, model.level, table, 1 / squares[1], histogram, by_position)
        return histogram

    histogram, by_falloff = sum(links.each_block(pull), np.zeros_like(table)) / 2, np.zeros(3)
    if falloff.background:
        per_rate = histogram / rates
        in_halo = per_rate.sum(0) * halo
        by_falloff -= backgrounds @ per_rate.sum(1), in_halo.sum(), in_halo @ squares * 2 / falloff.width**2
    return float(np.vdot(histogram, table)), by_position, by_falloff


@simd_kernel
def _pull(
    begin: int,
    end: int,
    start: I64,
    neighbour: I32,
    weight: F32,
    positions: F64x2,
    level: U8,
    table: F64x2,
    per_square: float,
    histogram: F64x2,
    gradient: F64x2,
) -> None:
    """-log(rate) is interpolated in `table`, a row for each sum of levels; the weights binned alike give the loss."""
    solid = positions.shape[1] == 3
    last = table.shape[1] - 1.000001
    for i in range(begin, end):
        x, y, z = positions[i, 0], positions[i, 1], positions[i, 2] if solid else 0.0
        gx = gy = gz = 0.0
        for slot in range(np.uint64(start[i]), np.uint64(start[i + 1])):
            j = np.uint32(neighbour[slot])
            dx, dy, dz = x - positions[j, 0], y - positions[j, 1], z - positions[j, 2] if solid else 0.0
            place = min(last, (dx * dx + dy * dy + dz * dz) * per_square)
            row, below = np.uint32(level[i] + level[j]), np.uint32(place)
            above = np.uint32(below + 1)
            share = weight[slot] * (place - below)
            histogram[row, below] += weight[slot] - share
            histogram[row, above] += share
            force = weight[slot] * (table[row, above] - table[row, below])
            gx += force * dx
            gy += force * dy
            gz += force * dz
        gradient[i, 0], gradient[i, 1] = 2 * per_square * gx, 2 * per_square * gy
        if solid:
            gradient[i, 2] = 2 * per_square * gz


@simd_kernel
def _push(activity: F64, field: F64x2, strength: float, by_position: F64x2, by_log_activity: F64) -> None:
    for i in range(len(activity)):
        rate = strength * activity[i]
        by_log_activity[i] += rate * field[i, 0]
        for axis in range(by_position.shape[1]):
            by_position[i, axis] += rate * field[i, axis + 1]
