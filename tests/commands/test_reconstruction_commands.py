from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tomokit.io import read_hdf5, write_hdf5
from tomokit.io.plain_sections import write_plain_sections
from tomokit.tomo import project_volume, score_volume, simulate_volume


@pytest.fixture
def truth(shell):
    volume = simulate_volume(genes=150, shape=(12, 10, 8), mask="holes")
    sections = project_volume(volume, depth=100)
    write_hdf5(sections, "sections.h5")
    write_plain_sections(sections, ".")
    return volume


def test_tables_go_through_a_pipe_to_a_reconstruction_and_its_report(shell, truth):
    Path("links.txt").write_text("gene5 gene6\ngene3 GENE4\ngene3 other\n")
    done = shell(
        "load-sections - y.tsv z.tsv --mask mask.npy --normalize none --failed y:4 --voxel-size 2,2,2 < x.tsv"
        " | ctfactomo --ppi links.txt --report fit.tsv > recon.h5"
    )
    assert "treated as missing: y4" in done.stderr and "matches 4 of 150 genes" in done.stderr
    found, report = read_hdf5("recon.h5"), pl.read_csv("fit.tsv", separator="\t")
    assert [step.command for step in found.history] == ["load-sections", "ctfactomo"] and found.voxel_size == (2, 2, 2)
    assert report.columns == ["gene", "total", "misfit", "residual", "converged"] and report["converged"].all()
    np.testing.assert_allclose(report["total"], found.expand(range(150)).sum(1), rtol=1e-4)


def test_denoising_and_smoothing_beat_plain_ipf(shell, truth):
    shell("ipf sections.h5 -o plain.h5; denoise-sections sections.h5 | ipf --smooth > smooth.h5")
    plain, smooth = (score_volume(read_hdf5(f"{name}.h5"), truth).metrics["mse"] for name in ("plain", "smooth"))
    assert smooth < 0.9 * plain


@pytest.mark.parametrize("command", ["ipf", "ctfactomo", "ctfactomo --published --rank 90 --max-iter 3"])
def test_the_thread_count_changes_no_byte(shell, command):
    write_hdf5(project_volume(simulate_volume(genes=1100, shape=(30, 24, 16)), depth=3000), "sections.h5")
    shell(f"{command} sections.h5 --threads 1 > one.h5; {command} --threads 3 < sections.h5 | cmp - one.h5")


def test_stopping_early_is_said_even_when_quiet_and_recorded(shell, truth):
    for command in ("ipf --max-iter 1", "ctfactomo --published --max-iter 2"):
        assert "converge" in shell(f"{command} --quiet sections.h5 -o out.h5").stderr
        assert not read_hdf5("out.h5").convergence.converged


def test_tuning_in_shards_gives_the_unsharded_bytes(shell, truth):
    tune = "ctfactomo sections.h5 --published --tune --rank 3 --max-iter 4"
    shell(f"{tune} -o whole.h5; {tune} --shard 1/2 -o a; {tune} --shard 2/2 -o b; merge-shards b a | cmp - whole.h5")
    assert "not of one job" in shell(f"{tune} --seed 1 --shard 2/2 | merge-shards a - > out.h5", status=1).stderr


def test_a_request_beyond_the_memory_limit_is_refused_with_its_size(shell, truth):
    done = shell("ulimit -v 3000000; ctfactomo sections.h5 --published --rank 9000 -o out.h5", status=1)
    assert "GB" in done.stderr and "--rank" in done.stderr and not Path("out.h5").exists()


@pytest.mark.parametrize(
    "command",
    [
        "ctfactomo --alpha 1",
        "ctfactomo --published --tune --beta 1",
        "ctfactomo --shard 1/2",
        "ipf --tol nan",
        "load-sections x y z --mask m --sections 3-4",
        "load-sections x y z --mask m --voxel-size 1,0,1",
    ],
)
def test_wrong_usage(shell, command):
    assert "Invalid value" in shell(command, status=2).stderr


def test_the_zebrafish_organizer_is_found_and_no_stripes_are_drawn(shell, data):
    folder = data / "junker_zebrafish"
    load = f"load-sections {folder}/zebra_{{AV,VD,LR}}.csv --mask {folder}"
    assert "--flip-mask x" in shell(f"{load}/mask_misaligned.npy -o out.h5", status=1).stderr
    assert "left out 2,646 genes" in shell(f"{load}/mask.npy | ctfactomo -o recon.h5").stderr
    found = read_hdf5("recon.h5")
    [goosecoid] = found.expand(found.gene_indices(["ENSDARG00000059073"]))
    assert np.linalg.norm(found.voxels[np.argsort(-goosecoid)[:50]].mean(0) - [29, 39, 28]) < 4
    everything = found.expand(np.argsort(-found.fit["total"])[:300]).sum(0)
    for section in found.voxels.T:
        index = np.unique(section, return_inverse=True)[1]
        assert np.abs(np.diff(np.log(np.bincount(index, everything) / np.bincount(index)))).max() < 0.5
