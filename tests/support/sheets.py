"""A sample sheet with one small sample of each job, and the command line that runs the workflow on it."""

import shlex
from pathlib import Path

WORKFLOW = Path(__file__).parents[2] / "workflow"
SNAKEMAKE = f"snakemake --snakefile {shlex.quote(str(WORKFLOW / 'Snakefile'))} --config samples=in/sheet.csv"
ODD_NAME = "it's $(touch run); `touch run` *.tsv"
SHEET = f"""\
Sample,edges,x,y,z,mask,truth,read_options,fit_options
beads,{ODD_NAME},,,,,truth.tsv,--bipartite,--seed 3
embryo,,x.tsv,y.tsv,z.tsv,mask.npy,truth.h5,--normalize none,--max-iter 50
"""


def write_samples(shell):
    shell(f"""
        mkdir in && cd in
        simulate-graph --nodes 400 --spread 12 --amplitude 3 --truth truth.tsv -o {shlex.quote(ODD_NAME)}
        simulate-volume --genes 20 --shape 10,9,8 | tee truth.h5 | project-volume --tables .
    """)
    Path("in/sheet.csv").write_text(SHEET)
