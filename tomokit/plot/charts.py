"""Figures of scores, section profiles and convergence."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tomokit.plot.style import ACCENT, BLANK, INK, MUTED, plain, styled
from tomokit.runtime.arrays import F64
from tomokit.tomo.values import AXES, Reconstruction, Sections, require

BINS = 60
MOST_GENES = 12


@styled()
def plot_scores(values: F64, name: str, *, cutoff: float | None = None, quantile: float | None = None) -> Figure:
    """A histogram, with the values below `cutoff`, or below that `quantile`, set apart. NaN is left out."""
    known = values[~np.isnan(values)]
    require(len(known) and np.abs(known).max() < 1e200, "there are no scores to draw, or they are beyond 1e200")
    cutoff = cutoff if quantile is None else float(np.quantile(known, quantile))
    require(cutoff is None or abs(cutoff) < 1e200, "the cutoff must be a finite number")
    figure = Figure(figsize=(5.6, 3.5))
    axes = figure.subplots()
    low, high, whole = known.min(), known.max(), not (known % 1).any()
    positive = known[known > 0]
    if low >= 0 and high > 100 and high > 30 * np.quantile(positive, 0.25):
        knee = 1.0 if whole else max(positive.min(), high * 1e-9)
        axes.set_xscale("symlog", linthresh=knee, linscale=0.4)
        edges = np.append([0.0] * int(low < knee), np.geomspace(max(low, knee), high * 1.001, BINS))
        if whole:  # widths that never shrink, or the bars would alternate like a comb
            growth, bounds = edges[-1] / edges[-2] - 1, [low]
            while bounds[-1] <= high:
                bounds.append(bounds[-1] + max(1, round(max(growth, 0.05) * bounds[-1])))
            edges = np.array(bounds)
    elif whole and high < 1e12 and low > -1e12:
        step = (high - low) // BINS + 1
        edges = np.arange(low, high + step + 1, step) - 0.5
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        pad = 0 if high - low > 1e-9 * abs(high) else max(abs(high), 1) / 2
        edges = np.linspace(low - pad, high + pad, BINS + 1)
    counts = np.histogram(known, edges)[0]
    axes.stairs(counts, edges, fill=True, color=INK)
    if counts.max() > 50 * np.median(counts[counts > 0]):
        axes.set(yscale="log", ylim=(0.7, None))
    title = f"{len(known):,} values" + (f", {len(values) - len(known):,} missing" if len(known) < len(values) else "")
    if cutoff is not None:
        below = known[known < cutoff]
        axes.stairs(np.histogram(below, edges)[0], edges, fill=True, color=ACCENT)
        axes.axvline(cutoff, color="black", linewidth=0.9, linestyle="--")
        title += f"; {len(below):,} ({len(below) / len(known):.1%}) below {cutoff:.4g}"
    axes.set(xlabel=plain(name), ylabel="rows", title=title)
    return figure


@styled()
def plot_profiles(sections: Sections, genes: Sequence[int] = ()) -> Figure:
    """Each axis's measured totals against the mask's areas, and below them the normalised profiles of `genes`."""
    require(len(genes) <= MOST_GENES, f"a figure holds {MOST_GENES} genes; name fewer")
    figure = Figure(figsize=(9.5, 2.8 + 1.6 * len(genes)))
    grid = figure.subplots(
        1 + len(genes), 3, squeeze=False, sharex="col", sharey="row", height_ratios=[1.4] + [1] * len(genes)
    )
    for axis, column in enumerate(grid.T):
        area, totals, missing = sections.areas[axis], sections.raw[axis].sum(0), sections.missing[axis]
        numbers, shares = np.arange(len(area)), 100 * totals / (totals.sum() or 1)
        column[0].stairs(
            100 * area / area.sum(), np.arange(len(area) + 1) - 0.5, fill=True, color=BLANK, label="mask area"
        )
        column[0].plot(
            numbers,
            np.where(missing, np.nan, shares),
            ".-",
            color=INK,
            linewidth=1,
            markersize=4,
            label="measured total",
        )
        if any(flags.any() for flags in sections.missing):
            column[0].plot(numbers[missing], shares[missing], "x", color=ACCENT, label="missing section")
        for axes, gene in zip(column[1:], genes, strict=True):
            profile = np.where(sections.observed[axis], sections.tables[axis][gene], np.nan)
            even = area * np.nansum(profile) / (area[sections.observed[axis]].sum() or 1)
            axes.stairs(even, np.arange(len(area) + 1) - 0.5, fill=True, color=BLANK)
            axes.plot(numbers, profile, ".-", color=INK, linewidth=1, markersize=4)
            axes.set_ylabel(plain(sections.genes[gene]) if axis == 0 else "", fontsize=8)
        column[-1].set_xlabel(f"section along {AXES[axis]}")
        column[-1].xaxis.set_major_locator(MaxNLocator(6, integer=True))
    grid[0, 0].set_ylabel("share of the axis (%)")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


@styled()
def plot_convergence(reconstruction: Reconstruction) -> Figure:
    """What the solver minimised, round by round, and the spread over genes of each measure of fit."""
    record = reconstruction.convergence
    fits = {
        name: column[np.isfinite(column)] for name, column in reconstruction.fit.items() if column.dtype.kind == "f"
    }
    fits = {name: column for name, column in fits.items() if name != "total" and len(np.unique(column)) > 2}
    shown = list(fits.items())[:2]
    figure = Figure(figsize=(4.6 + 3 * len(shown), 3.2))
    first, *others = figure.subplots(1, 1 + len(shown), squeeze=False, width_ratios=[1.5] + [1] * len(shown))[0]
    rounds = len(record.trace)
    first.plot(np.arange(1, rounds + 1), record.trace, ".-" if rounds < 40 else "-", color=INK)
    if rounds and record.trace.max() > 10 * record.trace.min() > 0:
        first.set_yscale("log")
    first.set(xlabel="round", ylabel=plain(record.measure))
    first.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    verdict = "converged" if record.converged else "not converged"
    first.set_title(f"{verdict} after {rounds:,} rounds", color="black" if record.converged else ACCENT)
    for axes, (name, column) in zip(others, shown, strict=True):
        axes.ecdf(column, color=MUTED)
        if column.min() > 0 and column.max() > 100 * column.min():
            axes.set_xscale("log")
        axes.set(xlabel=plain(name), ylabel="share of genes at or below")
    return figure
