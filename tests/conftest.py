import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

# Kernels compiled here stay out of the user's own cache, and serve the next run of the tests.
os.environ["FASTMLP_CACHE"] = str(Path(__file__).parents[1] / ".pytest_cache" / "fastmlp")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def symlink():
    """Make a link, or skip the test. Windows asks for a privilege, and Wine 8 reports success but makes nothing."""

    def make(path, target):
        with suppress(OSError if os.name == "nt" else ()):
            Path(path).symlink_to(target)
        if not Path(path).is_symlink():
            pytest.skip("this system makes no symbolic links")

    return make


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
        return (exit_.value.code or 0, *(text.replace(os.linesep, "\n") for text in capsys.readouterr()))

    return run


@pytest.fixture
def interrupt_after(monkeypatch):
    """Make each call of the engine one step, and press Ctrl-C once after so many. Returns the calls that were made."""
    from fastmlp.training import monitor, stepping

    monkeypatch.setattr(monitor, "SNAPSHOT_EVERY", 0)
    monkeypatch.setattr(stepping, "FIRST_CALL_STEPS", 1)
    monkeypatch.setattr(stepping, "CALL_SECONDS", 0)
    take_steps = stepping.Stepping._call

    def arm(count):
        calls = []

        def counted(self, *arguments):
            calls.append(self.state.net)
            if len(calls) - 1 == count:
                raise KeyboardInterrupt
            return take_steps(self, *arguments)

        monkeypatch.setattr(stepping.Stepping, "_call", counted)
        return calls

    return arm


@pytest.fixture(scope="module")
def explorer():
    from explorers import serving

    with serving() as running:
        yield running


@pytest.fixture
def ask(explorer):
    from explorers import visiting

    with visiting(explorer) as asking:
        yield asking
