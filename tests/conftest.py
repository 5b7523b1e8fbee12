import os
from pathlib import Path

import numpy as np
import pytest

# Kernels compiled here stay out of the user's own cache, and serve the next run of the tests.
os.environ["FASTMLP_CACHE"] = str(Path(__file__).parents[1] / ".pytest_cache" / "fastmlp")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run the command line in this process, inside `tmp_path`. Returns (status, stdout, stderr)."""
    from fastmlp.cli.main import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr("sys.argv", ["fastmlp", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return (exit_.value.code or 0, *capsys.readouterr())

    return run
