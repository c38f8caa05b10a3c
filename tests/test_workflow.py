import runpy
from pathlib import Path

import pytest
from support.sheets import ODD_NAME, SNAKEMAKE, WORKFLOW, write_samples

from tomokit.errors import DataError

read_sheet = runpy.run_path(WORKFLOW / "sample_sheet.py")["read_sheet"]


def scores(sample):
    return {
        row.split()[0]: float(row.split()[1])
        for row in Path(f"results/{sample}/scores.tsv").read_text().splitlines()[1:]
    }


def test_both_jobs_reach_scores_and_pictures(shell):
    write_samples(shell)
    shell(f"{SNAKEMAKE} --cores 2")
    assert scores("beads")["procrustes"] < 0.02 and scores("embryo")["gene_r2"] > 0.3
    for sample in ("beads", "embryo"):
        assert Path(f"results/{sample}/picture.png").read_bytes().startswith(b"\x89PNG")
        assert Path(f"results/{sample}/picture.html").stat().st_size > 1000
    Path("edges.tsv").symlink_to(f"in/{ODD_NAME}")
    shell("embed edges.tsv --seed 3 | cmp - results/beads/coords.tsv")
    assert not list(Path().rglob("run"))


def test_options_are_words_and_never_code(shell):
    shell("mkdir in && printf 'u\\tv\\t1\\n' > in/e.tsv")
    Path("in/sheet.csv").write_text("sample,edges,fit_options\na,e.tsv,'$(touch run)' ; touch run\n")
    shell(f"{SNAKEMAKE} --cores 1 results/a/coords.tsv", status=1)
    assert "$(touch run)" in Path("logs/a/embed.log").read_text() and not Path("run").exists()


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        ("sample,edges\n../up,e.tsv\n", "line 2: name the sample"),
        ("sample,edges\na,e.tsv\na,f.tsv\n", "line 3"),
        ("sample,edges,x\na,e.tsv,x.tsv\n", "line 2: give either edges"),
        ("sample,x,y,z\na,x,y,z\n", "line 2: give either edges"),
        ("sample,edges,truht\na,e.tsv,t.tsv\n", "no use for the column `truht`"),
        ("sample,edges,fit_options\na,e.tsv,--by 'cell\n", "line 2: fit_options"),
    ],
)
def test_a_faulty_sheet_is_refused_with_its_cause(tmp_path, sheet, cause):
    (tmp_path / "sheet.csv").write_text(sheet)
    with pytest.raises(DataError, match=cause):
        read_sheet(str(tmp_path / "sheet.csv"))
