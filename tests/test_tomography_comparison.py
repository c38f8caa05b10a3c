import numpy as np
import pytest
from support.volume_oracles import dense

from benchmarks import tomography_comparison as comparison
from tomokit.tomo import Volume, simulate_volume


def test_a_checkerboard_is_unseen_and_stripes_are_seen():
    x, y, _ = np.indices((4, 4, 3)).reshape(3, -1)
    values = np.array([x % 2, (x + y) % 2], float)
    volume = Volume(genes=["stripes", "checks"], mask=np.ones((4, 4, 3), bool), values=values)
    assert comparison.unseen_share(volume) == (9, pytest.approx(0.5))


def test_the_table_has_a_row_for_each_method(monkeypatch, capsys):
    monkeypatch.setattr(comparison, "DEPTHS", (100,))
    monkeypatch.setattr(comparison, "WEIGHTS", comparison.WEIGHTS[:1])
    monkeypatch.setattr(comparison, "PUBLISHED_RANK", 2)
    volume = simulate_volume(genes=5, shape=(6, 5, 4))
    comparison.compare("fly", volume)
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines() if line.startswith("| 100 ")]
    assert len(rows) == 6 and all(0 < float(row[2]) < np.mean(dense(volume) ** 2) for row in rows)
