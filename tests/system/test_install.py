import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_wheel_and_a_git_address_each_run_the_main_job_elsewhere(tmp_path):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT, cwd=tmp_path)
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    programs = tmp_path / "venv" / "bin"
    for source in (next(tmp_path.glob("*.whl")), f"git+{ROOT.as_uri()}"):
        run(programs / "pip", "install", "--no-compile", source, cwd=tmp_path)
        assert json.loads(run(programs / "fastmlp", "train", "--json", cwd=tmp_path))["test"]["accuracy"] > 0.97
        run(programs / "pip", "uninstall", "--yes", "fastmlp", cwd=tmp_path)
