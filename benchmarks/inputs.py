"""The benchmarks' inputs, each made on demand from a shell recipe. From one size to the next, the job grows tenfold."""

import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import measure

SIZES = {"small": 0.1, "usual": 1.0, "large": 10.0}
MAKE = shlex.join([sys.executable, str(Path(__file__).with_name("make_input.py"))])


def recipes(scale: float) -> dict[str, str]:
    """The command that makes each file. A recipe may name other files."""

    def times(usual: int) -> int:
        return round(usual * scale)

    wider = scale**0.5
    return {
        # The size and sparsity of the experiment in the MinIPath paper: a million edges.
        "sparse.tsv": f"simulate-graph --shape square --nodes {times(126_000)} --amplitude 0.0024 --spread 132 "
        "--spurious 0.04 --fused 0.02 --bias 0.2 --bias-factor 4 --truth sparse.truth",
        "dense.tsv": f"simulate-graph --shape square --nodes {round(4000 * wider)} --amplitude 10 "
        f"--spread {50 * wider**0.5} --spurious 0.2",
        "letters.tsv": f"simulate-graph --shape letters --nodes {times(4000)} --truth letters.truth",
        "noisy.tsv": f"simulate-graph --nodes {times(10_000)} --amplitude 0.5 --spread 15 --spurious 0.1 --fused 0.05",
        "thin.tsv": f"simulate-graph --nodes {times(20_000)} --amplitude 0.2 --spread 15",
        "cell.tsv": "simulate-graph --nodes 100 --amplitude 3 --spread 8",
        "cells.tsv": f"{MAKE} copies cell.tsv {times(1000)}",
        "few_cells.tsv": f"{MAKE} copies cell.tsv {times(30)}",
        "hubs.tsv": f"{MAKE} hubs sparse.tsv",
        "thin_hubs.tsv": f"{MAKE} hubs thin.tsv",
        "shuffled.tsv": f"{MAKE} shuffled sparse.tsv",
        "barcodes.tsv": f"{MAKE} barcodes sparse.tsv",
        "packed.tsv.gz": "gzip -1 < sparse.tsv",
        "scored.tsv": "indirect-paths sparse.tsv",
        "coords.tsv": "test -s sparse.tsv; cat sparse.truth",
        "labels.tsv": r"""awk '{ print $1 "\t" (NR > 1 ? "gene" NR % 20 : "gene") }' coords.tsv""",
        "shard1": "prune-graph cells.tsv --shard 1/2",
        "shard2": "prune-graph cells.tsv --shard 2/2",
        "sections.h5": f"{MAKE} sections {times(2000)} 40,40,40 cup",
        "holes.h5": f"{MAKE} sections {times(2000)} 40,40,40 holes",
        "genome.h5": f"{MAKE} sections {times(7690)} 50,49,56 cup",
        "recon.h5": "ipf sections.h5 --max-iter 20",
        "volume.h5": f"simulate-volume --genes {times(1000)}",
        "fitted.h5": "project-volume volume.h5 | ipf",
        "x.tsv": "project-volume recon.h5 --depth 1000 --tables tables; cat tables/x.tsv",
        "spots.tsv": "export-recon volume.h5",
        "slice.tsv": "export-recon volume.h5 --slices z:8",
        "strips.tsv": f"simulate-volume --genes {times(64)} | project-volume --strips 0,60,120 --depth 5000 "
        "--save-mask mask.npy",
        "clusters.tsv": f"""seq {times(10_000)} | awk '{{ print "g" $1 "\\t" $1 % 100 }}' | sed '1i gene\\tcluster'""",
        "sets.gmt": f"""awk 'BEGIN {{ for (s = 0; s < {times(2000)}; s++) {{ printf "set%d\\t-", s;
            for (g = 0; g < 50; g++) printf "\\tg%d", rand() * {times(10_000)}; print "" }} }}'""",
    }


@contextmanager
def workspace(keep: Path | None) -> Iterator[Path]:
    """The folder of the inputs: the one given, so that later runs reuse them, or a temporary one."""
    with TemporaryDirectory(prefix="tomokit-bench-") as scratch:
        yield (keep or Path(scratch)).resolve()


def provide(command: str, size: str, root: Path) -> Path:
    """Make the inputs that `command` names, and return their folder."""
    folder, known = root / size, recipes(SIZES[size])
    folder.mkdir(parents=True, exist_ok=True)
    for name in re.findall(r"(?<![\w./])[\w.]+", command):
        if name in known and not (folder / name).exists():
            provide(known[name], size, root)
            measure(f"({known[name]}) > partial && mv partial {name}", folder)
    return folder
