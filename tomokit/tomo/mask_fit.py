"""Moves a mask onto its tables, and notices when it does not lie on them."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tomokit.errors import DataError
from tomokit.runtime.arrays import F64
from tomokit.tomo.values import AXES, Mask, section_areas

CLEAR_GAIN = 0.15  # share of an axis's signal that another placement must explain better, to be believed
CLEAR_RATIO = 0.6  # and its misfit as a share of the present one
MOST_OUTSIDE = 0.5
MOST_CUT_OFF = 0.02  # share of the tissue that a proposed shift may push over the edge


class Placement(NamedTuple):
    """Applied in this order: which of the mask's axes become x, y and z; which of those are reversed; their shifts."""

    axes: str = AXES
    flip: str = ""
    shift: tuple[int, ...] = (0, 0, 0)

    def flags(self) -> str:
        parts = [f"--mask-axes {self.axes}"] * (self.axes != AXES) + [f"--flip-mask {self.flip}"] * bool(self.flip)
        return " ".join(parts + [f"--shift-mask={','.join(map(str, self.shift))}"] * any(self.shift)) or "no mask flags"

    def apply(self, mask: Mask) -> Mask:
        mask = np.flip(mask.transpose([AXES.index(axis) for axis in self.axes]), tuple(map(AXES.index, self.flip)))
        for axis, steps in enumerate(self.shift):
            mask = np.moveaxis(_shifted(np.moveaxis(mask, axis, 0), steps), 0, axis)
        return np.ascontiguousarray(mask)


def _shifted(array: np.ndarray, steps: int) -> np.ndarray:
    moved = np.zeros_like(array)
    if abs(steps) < len(array):
        moved[max(steps, 0) : len(array) + min(steps, 0)] = array[max(-steps, 0) : len(array) - max(steps, 0)]
    return moved


def _misfit(totals: F64, areas: F64) -> float:
    """The share of the signal that would have to move to be in proportion to the areas. NaN totals are unknown."""
    known = ~np.isnan(totals)
    signal, tissue = totals[known], areas[known]
    if not signal.sum() or not tissue.sum():
        return 1.0
    return float(np.abs(signal / signal.sum() - tissue / tissue.sum()).sum() / 2)


def _best_move(totals: F64, areas: F64) -> tuple[float, bool, int]:
    """The misfit, flip and shift that suit one axis best; no move unless one is clearly better."""
    moves = [
        (_misfit(totals, moved), flip, steps)
        for flip in (False, True)
        for steps in range(1 - len(areas), len(areas))
        if (moved := _shifted(areas[::-1] if flip else areas, steps)).sum() >= (1 - MOST_CUT_OFF) * areas.sum()
    ]
    best, still = min(moves), _misfit(totals, areas)
    return best if _clearly_better(best[0], still) else (still, False, 0)


def _clearly_better(misfit: float, present: float) -> bool:
    return misfit < min(present - CLEAR_GAIN, CLEAR_RATIO * present)


def check_mask(mask: Mask, totals: Sequence[F64], placement: Placement, *, shape_only: bool = False) -> None:
    """Refuse a placement of the mask that contradicts the sections' totals, naming one that would fit."""
    sizes = tuple(len(total) for total in totals)
    areas = dict(zip(AXES, section_areas(mask), strict=True))
    candidates = []
    for order in itertools.permutations(AXES):
        if tuple(len(areas[axis]) for axis in order) == sizes:
            misfits, flips, shifts = zip(*map(_best_move, totals, [areas[axis] for axis in order]), strict=True)
            found = Placement("".join(order), "".join(itertools.compress(AXES, flips)), shifts)
            candidates.append((sum(misfits) + CLEAR_GAIN * (found.axes != placement.axes), misfits, found))
    placed = placement.apply(mask)
    if placed.shape != sizes:
        advice = f"give the tables in the mask's order, or use {min(candidates)[2].flags()}" if candidates else None
        raise DataError(
            f"the mask has shape {placed.shape} but the tables have {sizes} sections; "
            + (advice or "choose the tables' sections with --sections, or draw the mask with one voxel a section")
        )
    if shape_only:
        return
    _, misfits, best = min(candidates)
    for axis, total, area, misfit in zip(AXES, totals, section_areas(placed), misfits, strict=True):
        if np.nanmax(total) <= 1.01 * np.nanmin(total):
            continue  # normalised to one total a section, the table cannot contradict any mask
        present, outside = _misfit(total, area), np.nansum(total[area == 0]) / np.nansum(total)
        if _clearly_better(misfit, present):
            raise DataError(
                f"the mask contradicts the {axis} table: {present:.0%} of the signal is out of place, and {misfit:.0%} "
                f"with {best.flags()}; use that, or --no-check-mask if the mask is right"
            )
        if outside > MOST_OUTSIDE:
            raise DataError(
                f"the mask contradicts the {axis} table: {outside:.0%} of the signal is in sections without tissue, "
                "and no flip or shift fits; use --no-check-mask if the mask is right"
            )
