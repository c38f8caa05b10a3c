"""The Tomographer model of one slice: negative binomial strip counts, with penalties on the total and the variation.

The loss is convex but not smooth. Its likelihood is bounded above by a Poisson one with reweighted counts, which
touches it at the current image, and that problem is solved by diagonally preconditioned primal-dual steps (Pock and
Chambolle, 2011), reweighting as it goes. Genes lie side by side in SIMD lanes and never influence one another.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from tomokit.runtime.arrays import F32, F64, I32, I64, F32x2, F32x3, F64x2, Flags, I32x2
from tomokit.runtime.kernels import inline, simd_kernel

LANES = 32
OVERDISPERSION = 0.3  # the variance is 1.3 times the mean
BACKGROUND = 0.01  # of the mean count, added to every strip's mean
ALPHAS = (0.25, 1.0, 4.0)
BETAS = (8.0, 2.25, 0.63, 0.18, 0.05)
STEPS = 25  # between two reweightings
TIE = 0.01  # nats; a smaller difference is the solver's, not the data's, and the earlier trial wins
RELAXATION = 1.8


@dataclass(frozen=True)
class Design:
    """What each measured strip of a slice holds, and which of its pixels touch."""

    shares: F64x2  # strips x pixels
    angle: I32  # of each strip, numbered from 0
    neighbours: I32x2  # pairs x 2


class Fit(NamedTuple):
    images: F32x2  # pixels x genes
    alpha: F32
    beta: F32
    change: F32  # of the image over the last steps, relative to its total


def fit_slice(
    design: Design, counts: F64x2, *, alpha: float | None, beta: float | None, tol: float, max_iter: int
) -> Fit:
    """Fit up to LANES genes (`counts` is strips x genes); a strength left None is chosen by leaving out each angle."""
    genes = counts.shape[1]
    counts = np.pad(counts, ((0, 0), (0, LANES - genes)))
    alphas = np.full(LANES, alpha or 0.0, np.float32)
    betas = np.full(LANES, BETAS[-1] if beta is None else beta, np.float32)
    live: Flags = counts.max(0) > 0
    angles = np.unique(design.angle)
    if len(angles) > 1 and (alpha is None or beta is None):
        folds = [_Solver(design, counts, design.angle != left_out) for left_out in angles]

        def held_out(alphas: F32, betas: F32, live: Flags) -> F64:
            for fold in folds:
                fold.solve(alphas, betas, 10 * tol, max_iter, live)
            return np.where(live, np.sum([fold.held_out_loss() for fold in folds], axis=0), np.inf)

        restore = len(angles) / (len(angles) - 1)  # the final fit weighs the penalties against one more angle
        trials = np.array(BETAS if beta is None else [beta / restore], np.float32)
        losses = np.array([held_out(alphas / restore, np.full(LANES, trial), live) for trial in trials])
        chosen, best = trials[np.argmax(losses <= losses.min(0) + TIE, axis=0)], losses.min(0)
        rising = live & (alpha is None)
        for trial in ALPHAS:  # a larger alpha only shrinks the image further, so a gene stops at its first loss
            if rising.any():
                loss = held_out(np.full(LANES, trial, np.float32), chosen, rising)
                rising &= loss < best - TIE
                alphas[rising], best[rising] = trial * restore, loss[rising]
        betas = chosen * restore
    solver = _Solver(design, counts, np.ones(len(counts), bool))
    change = solver.solve(alphas, betas, tol, max_iter, live)
    return Fit(solver.images()[:, :genes], alphas[:genes], betas[:genes], change[:genes])


class _Solver:
    """The state of a fit to the strips in `used`. Each solve starts where the last one ended."""

    def __init__(self, design: Design, counts: F64x2, used: Flags) -> None:
        self.design, self.all_counts, self.used = design, counts, used
        shares = design.shares[used]
        self.counts = counts[used].astype(np.float32)
        self.level = (counts[used].sum(0) / shares.sum()).astype(np.float32)  # images are held in units of their mean
        strip, pixel = np.nonzero(shares)
        self.forward = _in_fours(strip, pixel, shares[strip, pixel])
        pairs = np.arange(len(design.neighbours))
        self.backward = _in_fours(  # from the duals: one for each strip, then a flow for each pair of neighbours
            np.append(pixel, design.neighbours),
            np.append(strip, len(shares) + pairs.repeat(2)),
            np.append(shares[strip, pixel], np.tile([1, -1], len(pairs))),
        )
        self.pixels = _lanes(5, shares.shape[1])
        self.pixels[0] = 1
        self.strips = _lanes(3, len(shares))
        self.duals = _lanes(len(shares) + len(pairs))
        self.sizes = shares.sum(1).astype(np.float32)
        self.coverage = shares.sum(0).astype(np.float32)
        self.degree = np.bincount(design.neighbours.ravel(), minlength=shares.shape[1]).astype(np.float32)

    def images(self) -> F32x2:
        return np.maximum(self.pixels[0], 0) * self.level

    def solve(self, alpha: F32, beta: F32, tol: float, max_iter: int, live: Flags) -> F32:
        """Step until each `live` gene has settled, and return the last relative change of each."""
        level = np.where(self.level > 0, self.level, 1)
        # The duals of the variation are of the size of beta, so their steps grow with it and the image's shrink.
        stiffness = (0.1 + beta).astype(np.float32)
        steps = 1 / (self.coverage[:, None] + self.degree[:, None] * stiffness + np.float32(0.01))
        lanes = np.array([alpha, beta, stiffness / 2, level, BACKGROUND * self.counts.mean(0) / level], np.float32)
        change = np.where(live & (self.level > 0), np.inf, 0).astype(np.float32)
        _descend(
            *self.forward, *self.backward, self.sizes, self.design.neighbours, self.counts, steps, lanes,
            self.pixels, self.strips, self.duals, change, tol, max_iter,
        )  # fmt: skip
        return change

    def held_out_loss(self) -> F64:
        counts = self.all_counts[~self.used]
        means = self.design.shares[~self.used] @ self.images() + BACKGROUND * counts.mean(0)
        size = np.maximum(means, 1e-12) / OVERDISPERSION
        return (size * math.log1p(OVERDISPERSION) + gammaln(size) - gammaln(size + counts)).sum(0)


def _lanes(*shape: int) -> Any:
    """Zeros with a last axis of LANES, placed so that no vector straddles two cache lines."""
    size = math.prod(shape) * LANES
    memory = np.zeros(size + 16, np.float32)
    return memory[-memory.ctypes.data % 64 // 4 :][:size].reshape(*shape, LANES)


@inline
def _digamma_gap(low: float, high: float) -> float:
    """digamma(high) - digamma(low), by two steps of the recurrence and the asymptotic series."""
    p, q = 1 / (low + 2), 1 / (high + 2)
    series = math.log(p / q) + (p - q) / 2 + (p * p - q * q) / 12 - (p**4 - q**4) / 120
    return series + 1 / low + 1 / (low + 1) - 1 / high - 1 / (high + 1)


def _in_fours(rows: I64, columns: I64, weights: F64) -> tuple[I32x2, F32x2]:
    """A sparse matrix as groups of a row and four of its columns, with their weights, padded with zeros."""
    order = np.argsort(rows, kind="stable")
    rows = rows[order]
    slot = (np.arange(len(rows)) - np.searchsorted(rows, rows)) % 4
    group = np.cumsum(slot == 0) - 1
    index, values = np.zeros((group[-1] + 1, 5), np.int32), np.zeros((group[-1] + 1, 4), np.float32)
    index[group, 4], index[group, slot], values[group, slot] = rows, columns[order], weights[order]
    return index, values


@inline
def _add_product(index: I32x2, weights: F32x2, source: F32x2, target: F32x2) -> None:
    """Four terms at a time, because a row of lanes is too short to repay a loop of its own for each."""
    for group in range(len(index)):
        at, onto = index[group], target[np.uint32(index[group, 4])]
        p, q = source[np.uint32(at[0])], source[np.uint32(at[1])]
        r, s = source[np.uint32(at[2])], source[np.uint32(at[3])]
        a, b, c, d = weights[group, 0], weights[group, 1], weights[group, 2], weights[group, 3]
        for lane in range(len(onto)):
            onto[lane] += a * p[lane] + b * q[lane] + c * r[lane] + d * s[lane]


@inline
def _project(index: I32x2, shares: F32x2, images: F32x2, lanes: F32x2, means: F32x2) -> None:
    for strip in range(len(means)):
        for lane in range(means.shape[1]):
            means[strip, lane] = lanes[4, lane]
    _add_product(index, shares, images, means)


@simd_kernel
def _descend(
    entries: I32x2, shares: F32x2, back_entries: I32x2, back_shares: F32x2,
    sizes: F32, neighbours: I32x2, counts: F32x2, steps: F32x2, lanes: F32x2,
    pixels: F32x3, strips: F32x3, dual: F32x2, change: F32, tol: float, max_iter: int,
) -> None:  # fmt: skip
    """`lanes` holds each gene's alpha, beta, dual step, unit and background. A settled gene's steps become zero."""
    image, ahead, pull = pixels[0], pixels[1], pixels[2]
    means, tables, relax, flows = strips[0], strips[1], strips[2, 0], dual[len(sizes) :]
    before, positive = pixels[3], pixels[4]
    alpha, beta, flow_step, unit = lanes[0], lanes[1], lanes[2], lanes[3]
    zero, half, two = np.float32(0), np.float32(0.5), np.float32(2)
    slope = np.float32(math.log1p(OVERDISPERSION) / OVERDISPERSION)
    width = len(change)
    for done in range(0, max_iter + STEPS, STEPS):
        for pixel in range(len(image)):
            for lane in range(width):
                positive[pixel, lane] = max(image[pixel, lane], zero)
        busy = False
        for lane in range(width):
            if done and change[lane] > tol:
                moved = zero
                for pixel in range(len(image)):
                    moved += abs(positive[pixel, lane] - before[pixel, lane])
                change[lane] = moved / len(image)
            relax[lane] = RELAXATION if change[lane] > tol else 0
            busy |= change[lane] > tol
        if not busy or done >= max_iter:
            return
        before, positive = positive, before
        _project(entries, shares, before, lanes, means)
        for strip in range(len(means)):
            for lane in range(width):
                tables[strip, lane] = 0
                if counts[strip, lane] > 0 and relax[lane] > 0:
                    size = max(means[strip, lane] * unit[lane] / OVERDISPERSION, 1e-30)
                    tables[strip, lane] = size * _digamma_gap(size, size + counts[strip, lane]) / unit[lane]
        for _ in range(STEPS):
            for pixel in range(len(image)):
                for lane in range(width):
                    old = image[pixel, lane]
                    move = max(old - steps[pixel, lane] * (pull[pixel, lane] + alpha[lane]), zero) - old
                    ahead[pixel, lane] = old + two * move
                    new = old + relax[lane] * move
                    image[pixel, lane] = new if abs(new) > np.float32(1e-20) else zero  # denormals are slow
                    pull[pixel, lane] = 0
            _project(entries, shares, ahead, lanes, means)
            for strip in range(len(means)):
                step = np.float32(1) / sizes[strip]
                for lane in range(width):
                    gap = half * (dual[strip, lane] + step * means[strip, lane] - slope)
                    best = slope + gap - np.sqrt(gap * gap + step * tables[strip, lane])
                    dual[strip, lane] += relax[lane] * (best - dual[strip, lane])
            for pair in range(len(neighbours)):
                here, there, flow = neighbours[pair, 0], neighbours[pair, 1], flows[pair]
                for lane in range(width):
                    wanted = flow[lane] + flow_step[lane] * (ahead[here, lane] - ahead[there, lane])
                    flow[lane] += relax[lane] * (min(max(wanted, -beta[lane]), beta[lane]) - flow[lane])
            _add_product(back_entries, back_shares, dual, pull)
