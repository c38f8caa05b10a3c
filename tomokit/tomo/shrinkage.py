"""Empirical Bayes for many noisy vectors: row g is Normal(0, strength[g] * C) plus white noise of variance v[g].

C is shared and the strengths are log-normal. In C's eigenbasis a row's likelihood depends only on strength / v, so
one grid of that ratio serves every gene and each step is a few matrix products.
"""

from typing import NamedTuple

import numpy as np

from tomokit.runtime.arrays import F64, F64x2

ROUNDS = 8
GENES_TO_CHOOSE_BY = 2000


class Prior(NamedTuple):
    covariance: F64x2
    centre: float = 0.0  # mean and deviation of the log strengths
    spread: float = 1.5


class Posterior:
    def __init__(self, prior: Prior, rows: F64x2, noise: F64) -> None:
        variances, self.basis = np.linalg.eigh(prior.covariance)
        self.variances = np.maximum(variances, 0)
        self.scores, self.noise = rows @ self.basis, noise
        log_noise = np.log(noise)
        low, high = prior.centre - log_noise.max() - 6, prior.centre - log_noise.min() + 7
        log_ratios = np.linspace(low, high, min(int(2.5 * (high - low)), 200))
        totals = 1 + np.exp(log_ratios)[:, None] * self.variances
        self.log_strengths = log_ratios + log_noise[:, None]
        # Student's tails let a marker gene be far stronger than the rest.
        belief = -3 * np.log1p(((self.log_strengths - prior.centre) / prior.spread) ** 2 / 5)
        joint = belief - (self.scores**2 / noise[:, None] @ (1 / totals).T + np.log(totals).sum(1)) / 2
        peak = joint.max(1, keepdims=True)
        self.chances = np.exp(np.maximum(joint - peak, -100))
        mass = self.chances.sum(1, keepdims=True)
        self.log_likelihood = float(np.sum(peak + np.log(mass / np.exp(belief).sum(1, keepdims=True))))
        self.chances /= mass
        self.gains = self.chances @ (1 - 1 / totals)

    def means(self) -> F64x2:
        return self.gains * self.scores @ self.basis.T

    def improved(self, anchor: F64x2, trust: float) -> Prior:
        """One step of Fisher scoring, with C pulled towards `anchor` as if by `trust` noiseless genes."""
        logs = np.sum(self.chances * self.log_strengths, axis=1)
        squares = np.sum(self.chances * self.log_strengths**2, axis=1)
        centre, spread = logs.mean(), np.sqrt(max(squares.mean() - logs.mean() ** 2, 0.25))
        if trust == np.inf:
            return Prior(anchor, centre, spread)
        strengths = np.exp(logs)[:, None]
        information = 1 / (self.variances + self.noise[:, None] / strengths)
        pulls = self.scores * information / np.sqrt(strengths)
        current, target = np.diag(self.variances), self.basis.T @ anchor @ self.basis
        typical = np.diag(target) + 1e-9 * np.trace(target)
        stiffness = trust / np.outer(typical, typical)
        gradient = pulls.T @ pulls - np.diag(information.sum(0)) + stiffness * (target - current)
        variances, basis = np.linalg.eigh(current + gradient / (information.T @ information + stiffness))
        basis = self.basis @ basis
        kept = 0.1 * trust / (trust + 0.1 * len(logs))  # so that no direction is ruled out by chance
        return Prior((1 - kept) * (basis * np.maximum(variances, 0)) @ basis.T + kept * anchor, centre, spread)


def learn_prior(rows: F64x2, noise: F64, anchor: F64x2, trust: float) -> Prior:
    prior = Prior(anchor)
    for _ in range(ROUNDS):
        prior = Posterior(prior, rows, noise).improved(anchor, trust)
    return prior


def choose_trust(rows: F64x2, noise: F64, anchor: F64x2) -> float:
    """The trust in `anchor` under which each half of the genes best predicts the other."""
    if len(rows) < 20:
        return np.inf
    chosen = np.random.default_rng(0).permutation(len(rows))[:GENES_TO_CHOOSE_BY]
    halves = [(rows[half], noise[half]) for half in (chosen[::2], chosen[1::2])]

    def held_out(trust: float) -> float:
        priors = (learn_prior(*half, anchor, trust) for half in halves)
        return sum(Posterior(prior, *half).log_likelihood for prior, half in zip(priors, halves[::-1], strict=True))

    return max((len(anchor) * share for share in (0.1, 0.5, 2, 8, np.inf)), key=held_out)
