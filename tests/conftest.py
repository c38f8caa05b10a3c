import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """Run a bash pipeline of the installed commands in the test's own folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    def run(pipeline, status=0):
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", pipeline],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=600,
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = os.environ.get("TOMOKIT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("TOMOKIT_DATA does not name the folder of public data sets")
    return Path(folder).resolve()
