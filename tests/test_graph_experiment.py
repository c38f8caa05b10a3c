import polars as pl

from benchmarks import graph_experiment as experiment


def test_the_experiment_scores_each_method_and_skips_a_graph_that_falls_apart(tmp_path, capsys):
    assert experiment.score_graph(600, 0.1, 2, "none", 0.0) == []
    errors = [("none", 0.0), ("spurious", 0.2), ("fused", 0.2)]
    scores = pl.DataFrame([row for error in errors for row in experiment.score_graph(600, 10, 20, *error)])
    assert len(scores) == 8 and scores.filter(method="default")["procrustes"].max() < 0.01
    experiment.print_table(scores)
    assert capsys.readouterr().out.splitlines()[3].endswith("| 1 of 1 | 0 of 1 |")
    experiment.draw(scores, tmp_path / "figure.png")
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
