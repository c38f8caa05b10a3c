"""Jobs on a real scheduler. `make test-slurm` starts one and runs these beside it."""

import os
import time
from pathlib import Path

import pytest
from support.files import being_written
from support.pages import code_blocks
from support.sheets import SNAKEMAKE, WORKFLOW, write_samples

pytestmark = pytest.mark.skipif("TOMOKIT_SLURM" not in os.environ, reason="run by make test-slurm")


def wait_until(holds):
    for _ in range(60_000):
        if holds():
            return
        time.sleep(0.005)
    pytest.fail("the job never got there")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_workflow_gives_the_results_of_a_local_run(shell):
    write_samples(shell)
    shell(f"{SNAKEMAKE} --cores 1 && mv results local")
    this_cluster = "--slurm-status-command squeue --cores 2 --retries 0 --latency-wait 3"
    hurry = "--slurm-init-seconds-before-status-checks 3 --seconds-between-status-checks 3"
    submitted = shell(f"{SNAKEMAKE} --profile '{WORKFLOW}/profiles/slurm' {this_cluster} {hurry}").stderr
    assert submitted.count("has been submitted with SLURM jobid") == 12
    assert contents("results") == contents("local") and not list(Path().rglob("run"))


def test_the_documented_array_gives_the_unsharded_result(shell):
    [script] = code_blocks("docs/cluster.md", "bash")
    Path("embed-array.sh").write_text(script)
    shell(r"""
        printf 'node_a\tnode_b\tcount\tcomponent\n' > cells.tsv
        for cell in 1 2 3 4; do
            simulate-graph --nodes 300 --spread 12 --amplitude 3 --seed $cell | sed "1d; s/$/\tc$cell/" >> cells.tsv
        done
        job=$(sbatch --parsable --array=1-3 embed-array.sh cells.tsv --seed 2)
        sbatch --wait --dependency=afterok:$job --kill-on-invalid-dep=yes \
            --wrap 'tomokit merge-shards shards/* -o merged.tsv'
        embed cells.tsv --seed 2 | cmp - merged.tsv
    """)


def test_a_cancelled_job_leaves_no_partial_file_and_its_rerun_completes(shell):
    shell("mkdir out && simulate-volume --genes 1500 --shape 30,30,30 | project-volume | ipf -o recon.h5")
    submit = "sbatch --parsable --wrap 'export-recon recon.h5 -o out/voxels.tsv'"
    job = shell(submit).stdout.strip()
    wait_until(lambda: being_written(Path("out")))
    shell(f"scancel {job}")
    wait_until(lambda: "CANCELLED" in shell(f"squeue --noheader --states all --format %T --jobs {job}").stdout)
    assert not os.listdir("out")
    shell(f"{submit} --wait && export-recon recon.h5 | cmp - out/voxels.tsv")
    assert os.listdir("out") == ["voxels.tsv"]


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two CPUs")
@pytest.mark.parametrize("cpus", [1, 2])
def test_a_job_uses_only_the_cpus_it_was_given(shell, cpus):
    shell("simulate-volume --genes 2000 --shape 30,30,30 | project-volume --depth 500 -o sections.h5")
    # Slurm's binding would hide a command that starts too many threads, so the job is let loose on every CPU.
    Path("job.sh").write_text(f"""#!/bin/bash
        taskset --cpu-list 0-{os.cpu_count() - 1} ctfactomo sections.h5 -o recon.h5 &
        while cat /proc/$!/task/*/stat > now; do cat now >> threads; sleep 0.05; done
        wait $!
    """)
    shell(f"sbatch --wait --cpus-per-task {cpus} job.sh")
    rows = (line.split() for line in Path("threads").read_text().splitlines())
    ticks = {row[0]: int(row[13]) + int(row[14]) for row in rows}  # each thread's user and system time
    assert sum(own > 0.02 * sum(ticks.values()) for own in ticks.values()) == cpus
