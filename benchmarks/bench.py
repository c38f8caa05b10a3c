"""Times every command, and the Python function behind it, on a small, a usual and a ten-times input."""

import argparse
import re
import shlex
import sys
import tempfile
from pathlib import Path

from benchmarks.cases import CASES, Case
from benchmarks.inputs import SIZES, provide, workspace
from benchmarks.measure import CommandFailed, Usage, markdown_head, markdown_row, measure

SLACK = 1.6  # sorting, and data that outgrows the CPU's caches, may cost this much more than the job's growth
MEASURABLE_S = 0.1
LIMIT_S = 400
LEGEND = """
Each size gives the whole process's seconds / the Python function's seconds / peak MB, on {threads} threads.
The function's time includes the libraries that it imports on first use.
Gain is the function's time on one thread over that on {threads}. Cold is the small input with no compiled kernels.
Growth is the function's time and the peak memory on the large input over those on the usual one."""


def run(case: Case, size: str, root: Path, threads: int, **environment: str) -> tuple[Usage, float]:
    """The usage of the process, and the seconds in the function."""
    command = re.sub(r"\{(\d+)\}", lambda number: str(round(int(number[1]) * SIZES[size])), case.command)
    folder = provide(command, size, root)
    probe = [sys.executable, str(Path(__file__).with_name("probe.py")), "record", case.functions, str(threads)]
    usage = measure(
        f"timeout --foreground --verbose {LIMIT_S} {shlex.join(probe)} {command} > output", folder, environment
    )
    return usage, float((folder / "record").read_text())


def growth(case: Case, usual: tuple[Usage, float], large: tuple[Usage, float]) -> tuple[str, bool]:
    """The text of the cell, and whether time or memory grows faster than the job."""
    time, memory = large[1] / usual[1], large[0].megabytes / usual[0].megabytes
    slower = large[1] / max(usual[1], MEASURABLE_S), large[0].seconds / usual[0].seconds
    flagged = max(*slower, memory) > SLACK * case.growth
    return f"{time:.1f}x / {memory:.1f}x" + f" **faster than the job's {case.growth:.0f}x**" * flagged, flagged


def row(case: Case, sizes: list[str], root: Path, threads: int, cold: bool) -> tuple[list[str], bool]:
    found = {size: run(case, size, root, threads) for size in sizes}
    cells = [f"{usage.seconds:.2f} / {inner:.2f} / {usage.megabytes:.0f}" for usage, inner in found.values()]
    cells.append(f"{run(case, 'usual', root, 1)[1] / found['usual'][1]:.1f}x" if "usual" in found else "")
    with tempfile.TemporaryDirectory() as empty:
        cells.append(f"{run(case, 'small', root, threads, TOMOKIT_CACHE=empty)[0].seconds:.1f}" if cold else "")
    text, flagged = growth(case, found["usual"], found["large"]) if {"usual", "large"} <= set(found) else ("", False)
    return [*cells, text], flagged


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="time only the cases that hold one of these, such as embed or hubs.tsv")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--no-cold", action="store_true", help="leave out the runs on an empty kernel cache")
    parser.add_argument("--inputs", type=Path, metavar="FOLDER", help="keep the inputs (3 GB) here, and reuse them")
    options = parser.parse_args()
    cases = [case for case in CASES if not options.only or any(text in case.command for text in options.only)]
    if not cases:
        parser.error("no case holds any of those")
    troubles = []
    measure("tomokit precompile", Path())
    print(markdown_head(["Command", *map(str.capitalize, options.sizes), "Gain", "Cold (s)", "Growth"]))
    with workspace(options.inputs) as root:
        for case in cases:
            try:
                cells, flagged = row(case, options.sizes, root, options.threads, case.cold and not options.no_cold)
                troubles += [f"{case.command}: grows faster than its job"] * flagged
            except CommandFailed as error:
                cells = ["**failed**"]
                troubles.append(f"{case.command}: {error}")
            print(markdown_row([f"`{case.command}`", *cells]), flush=True)
    print(LEGEND.format(threads=options.threads))
    sys.exit("\n".join(troubles) or 0)


if __name__ == "__main__":
    main()
