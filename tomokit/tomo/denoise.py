"""Shrinks the counting noise in the section tables, by what all genes show of how sections vary together."""

import dataclasses
import logging
from typing import Any

import numpy as np

from tomokit.runtime.arrays import F64, F64x2
from tomokit.runtime.threads import serial_blas
from tomokit.tomo.fields import Fields, fit_amounts, whitener
from tomokit.tomo.noise import Noise, estimate_noise
from tomokit.tomo.profiles import axis_members, by_axis, filled_tables, shares_and_totals
from tomokit.tomo.shrinkage import Posterior, choose_trust, learn_prior
from tomokit.tomo.values import Sections

log = logging.getLogger(__name__)


@serial_blas()
def denoise_sections(sections: Sections, *, network: Any = None) -> Sections:
    """Replace each gene's profiles by their posterior mean, and fill in missing sections. The raw values are kept.

    Exact sums pass unchanged. `network` is a sparse genes x genes adjacency; neighbours then inform each other as far
    as the tables show that they are alike.
    """
    noise = estimate_noise(sections)
    denoised, chosen = shrink_noise(sections, noise, Fields(sections), network)
    report_noise(noise)
    return denoised.stamped("denoise-sections", **chosen)


def report_noise(noise: Noise) -> None:
    counting = f"one count is worth {np.median(noise.quantum):.3g}" if noise.dispersion else "no counting noise"
    log.info(f"{counting}; the specimens differ by {np.sqrt(noise.specimen):.0%} a gene")


def shrink_noise(
    sections: Sections, noise: Noise, fields: Fields, network: Any = None
) -> tuple[Sections, dict[str, Any]]:
    """The denoised sections, and the settings that were chosen."""
    tables = filled_tables(sections, denoised=False)
    chosen: dict[str, Any] = {"dispersion": noise.dispersion, "specimen_variance": noise.specimen}
    if noise.dispersion and max(np.count_nonzero(area) for area in sections.areas) > 1:
        shares, totals = shares_and_totals(tables, sections.areas)
        genes = np.flatnonzero(totals > 0)
        links = None if network is None else network[genes][:, genes]
        shares[genes], settings = _shrink(shares[genes], totals[genes], noise.quantum, fields, links)
        tables, chosen = by_axis(shares * totals[:, None], sections.mask.shape), chosen | settings
    return dataclasses.replace(sections, denoised=tables), chosen


def _shrink(shares: F64x2, totals: F64, quantum: F64, fields: Fields, network: Any) -> tuple[F64x2, dict[str, Any]]:
    areas, members = np.diag(fields.overlaps), axis_members(fields.sizes)
    same_axis, even = members @ members.T, areas / len(fields.voxels)
    unit = np.median(quantum)
    variance = unit / np.maximum(totals, 1e-6 * unit)
    weights = 1 / (variance + np.median(variance))
    weights /= weights.sum()
    pooled, peers = weights @ shares, 1 / np.sum(weights**2)
    centre = even + (pooled - even) * (peers - 1) / (peers + 5)
    to_shares = np.eye(len(areas)) - centre[:, None] * same_axis  # dividing by the axis's total, to first order
    counting = to_shares * (centre * quantum / unit) @ to_shares.T
    white = whitener(counting)
    rows = (shares - centre) @ white
    seen = white.T @ to_shares * (centre / np.maximum(areas, 1))
    kinds = seen @ fields.covariances @ seen.T

    def shrunk(rows: F64x2) -> tuple[F64x2, float]:
        amounts, _ = fit_amounts(kinds, rows.T * weights @ rows, weights @ variance * np.eye(len(seen)))
        anchor = np.tensordot(amounts, kinds, 1) + 1e-9 * (weights @ variance) * np.eye(len(seen))
        trust = choose_trust(rows, variance, anchor)
        return Posterior(learn_prior(rows, variance, anchor, trust), rows, variance).means(), trust

    means, trust = shrunk(rows)
    settings = {}
    if network is not None:
        # A gene's noise is independent of its neighbours', so regressing on them cannot fit it.
        hint = network @ means / (network.sum(axis=1)[:, None] + 1)
        slope = max(0.0, weights @ np.sum(hint * rows, 1) / (weights @ np.sum(hint**2, 1) + 1e-300))
        means, trust = shrunk(rows - slope * hint)
        means += slope * hint
        settings["network_weight"] = slope
        log.info(f"network neighbours are given a weight of {slope:.2g}")
    lowest = 0.02 * centre * np.minimum(1, 10 * np.sqrt(variance))[:, None]  # no count is not proof of no expression
    estimate = np.maximum(centre + means @ (counting @ white).T, lowest)
    settings["spatial_prior_share"] = 1 - len(rows) / (len(rows) + trust)
    return estimate / (estimate @ members @ members.T), settings
