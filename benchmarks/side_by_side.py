"""Times one job by tomokit and by a peer, whole process against whole process, and prints a Markdown row.

The peer's commands run in bash, in an empty folder, with the input's path in $INPUT. A graph is a table of
`node_a node_b count`; sections are HDF5, as docs/formats.md describes. If the peer of an embed job leaves a table of
`node x y` in coords.tsv, both layouts are scored against the truth.
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.inputs import SIZES, provide, workspace
from benchmarks.measure import CommandFailed, Usage, markdown_head, markdown_row, measure

JOBS = {  # the input, and our command
    "paths-dense": ("dense.tsv", "indirect-paths"),
    "paths-sparse": ("sparse.tsv", "indirect-paths"),
    "ncut": ("sparse.tsv", "split-nodes --method ncut --quantile 0.02"),
    "embed-letters": ("letters.tsv", "embed"),
    "embed-sparse": ("sparse.tsv", "embed"),
    "ipf": ("genome.h5", "ipf"),
    "published": ("genome.h5", "ctfactomo --published --rank 500 --max-iter 100 --tol 0"),
}
TITLES = ["Job", "Peer", "Ours (s / MB)", "Peer (s / MB)", "Ratio", "Disparity / overlap: ours", "Peer's", "Note"]


def accuracy(coords: Path, truth: Path) -> str:
    if not (coords.exists() and truth.exists()):
        return ""
    printed = subprocess.check_output(["score-recon", coords, "--truth", truth, "--quiet"], text=True)
    scores = dict(line.split("\t") for line in printed.splitlines())
    return f"{float(scores['procrustes']):.2g} / {float(scores['knn_overlap']):.2f}"


def time_peer(options: argparse.Namespace, source: Path, folder: Path) -> tuple[Usage, str]:
    """The peer's usage, with its time scaled up to the whole job, and a note if it was."""

    def run(command: str) -> Usage:
        return measure(command, folder, {"INPUT": str(source)})

    run(options.before)
    usage = run(options.peer)
    run(options.after)
    if options.part == 1:
        return usage, ""
    fixed = min(run(options.idle).seconds, usage.seconds)
    note = (
        f"scaled up from {options.part:.2g} of the work, which took {usage.seconds:.1f} s with {fixed:.1f} s of set-up"
    )
    return usage._replace(seconds=fixed + (usage.seconds - fixed) / options.part), note


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("--name", default="peer", help="what to call the peer")
    parser.add_argument("--peer", required=True, metavar="COMMAND", help="the peer's command line, which is timed")
    parser.add_argument("--before", default=":", metavar="COMMAND", help="untimed: put $INPUT into the peer's form")
    parser.add_argument("--after", default=":", metavar="COMMAND", help="untimed: write the peer's coords.tsv")
    parser.add_argument("--part", type=float, default=1, help="the share of the job that --peer does")
    parser.add_argument("--idle", metavar="COMMAND", help="with --part: the peer doing no work, which is not scaled up")
    parser.add_argument("--input", type=Path, help="use this file instead of the simulated one")
    parser.add_argument("--size", choices=SIZES, default="usual")
    parser.add_argument("--inputs", type=Path, metavar="FOLDER", help="keep the simulated inputs here, and reuse them")
    parser.add_argument("--header", action="store_true", help="print the table's head first")
    options = parser.parse_args()
    if not 0 < options.part <= 1 or (options.part < 1 and not options.idle):
        parser.error("--part lies above 0 and up to 1, and needs --idle")
    if options.header:
        print(markdown_head(TITLES), flush=True)
    name, command = JOBS[options.job]
    with workspace(options.inputs) as root, tempfile.TemporaryDirectory() as scratch:
        source = options.input.resolve() if options.input else provide(name, options.size, root) / name
        here, there = Path(scratch), Path(tempfile.mkdtemp(dir=scratch))
        runs = [measure(f"{command} {shlex.quote(str(source))} > output", here) for _ in range(4)]
        ours = sorted(runs[1:])[1]  # the median, after a run that fills the caches
        theirs, note = time_peer(options, source, there)
        layouts = [here / "output", there / "coords.tsv"]
        scores = [accuracy(each, source.with_suffix(".truth")) if command == "embed" else "" for each in layouts]
    usages = [f"{usage.seconds:,.2f} / {usage.megabytes:,.0f}" for usage in (ours, theirs)]
    print(markdown_row([options.job, options.name, *usages, f"{theirs.seconds / ours.seconds:,.1f}x", *scores, note]))


if __name__ == "__main__":
    try:
        main()
    except CommandFailed as error:
        sys.exit(str(error))
