"""What the commands write, and what they do when they cannot."""

import errno
import io
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import run_python

import fastmlp
from fastmlp.cli import options
from fastmlp.cli.main import main
from fastmlp.model import Classes, Member, Model, RawInputs
from fastmlp.workflow import reading

QUICK = ("--preset", "fast", "--epochs", 1)
needs_a_shell = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")


@pytest.fixture
def model(cli, rng):
    pd.DataFrame({"x": rng.random(3000), "y": rng.choice(["yes", "no"], 3000)}).to_csv("a.csv", index=False)
    assert cli("train", "a.csv", "--target", "y", "-o", "m", *QUICK)[0] == 0


def shell(line):
    command = line.replace("fastmlp", f"'{sys.executable}' -m fastmlp")
    return subprocess.run(["sh", "-c", command], capture_output=True, text=True, check=False)


@needs_a_shell
def test_a_full_disk_or_a_closed_stdout_is_one_line_and_an_error(model):
    full = shell("ulimit -f 4; PYTHONUNBUFFERED=1 fastmlp predict m a.csv > out.csv")
    closed = shell("fastmlp inspect m >&-")
    for ended in (full, closed):
        assert ended.returncode == 1
        assert ended.stderr.startswith("fastmlp: cannot write to standard output")
        assert ended.stderr.count("\n") == 1


@needs_a_shell
def test_with_stderr_closed_no_note_lands_in_the_csv(model, cli):
    Path("b.csv").write_text("Next month\n\nx,z\n0.5,1\n0.7,2\n")
    _, out, err = cli("predict", "m", "b.csv")
    assert err
    assert shell("fastmlp predict m b.csv 2>&-").stdout == out


@needs_a_shell
def test_test_data_may_come_through_a_pipe(model):
    ended = shell("cat a.csv | fastmlp train a.csv --target y --test /dev/stdin --preset fast --epochs 1")
    assert "On 3,000 test rows" in ended.stdout


class Broken(io.RawIOBase):
    def __init__(self, code):
        self.code = code

    def writable(self):
        return True

    def write(self, content):
        raise OSError(self.code, os.strerror(self.code))


@pytest.mark.parametrize("code", [errno.EPIPE, errno.EINVAL], ids=["linux", "windows"])
def test_a_closed_pipe_is_silent_and_the_model_is_saved(code, model, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        for stream in ("stdout", "stderr"):
            patch.setattr(sys, stream, io.TextIOWrapper(Broken(code)))
        patch.setattr(sys, "argv", ["fastmlp", "train", "a.csv", "--target", "y", "-o", "again", *map(str, QUICK)])
        with pytest.raises(SystemExit):
            main()
    assert Path("again").read_bytes() == Path("m").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", io.TextIOWrapper(Broken(code)))
        patch.setattr(sys, "argv", ["fastmlp", "predict", "m", "a.csv"])
        with pytest.raises(SystemExit, match="1"):
            main()
    assert not capsys.readouterr().err


def test_on_windows_only_lists_of_files_are_patterns(model, cli, monkeypatch):
    monkeypatch.setattr(options, "is_windows", lambda: True)
    for name in ("b1.csv", "b2.csv"):
        Path(name).write_text("x,z\n0.5,1\nm,2\n")
    assert len(cli("predict", "m", "b?.csv", "--missing", "m")[1].split()) == 5
    assert cli("predict", "m", "b?.csv", "--missing", "?")[0] == 1  # which must not become the file m


@pytest.mark.parametrize("name", ["b.csv", "b.XLSX", "b.data", "heart_scale", "notes.txt"])
@pytest.mark.parametrize("command", ["train a.csv --target y", "export m --to onnx", "export m --to c"])
def test_no_model_is_written_over_data(command, name, model, cli):
    Path(name).write_text("x,y\n1,2\n")
    status, _, err = cli(*command.split(), "-o", name)
    assert (status, err.count("\n"), Path(name).read_text()) == (1, 1, "x,y\n1,2\n")


def test_a_file_of_the_same_kind_is_replaced_whatever_its_name(model, cli):
    for command in (
        ["train", "a.csv", "--target", "y", *QUICK],
        *(["export", "m", "--to", to] for to in ("c", "onnx")),
    ):
        name = f"{command[-1]}.out"
        assert cli(*command, "-o", name)[0] == cli(*command, "-o", name)[0] == 0
    assert "would be lost" in cli("export", "m", "--to", "c", "-o", "1.out")[2]


def test_columns_whose_names_would_clash_are_all_kept(cli):
    rows = [f"{n},{'b_c' if n % 2 else 'd'},{'c' if n % 3 else 'e'}" for n in range(40)]
    Path("a.csv").write_text("\n".join(["x,a,a_b", *rows]))
    cli("train", "a.csv", "--target", "a", "--target", "a_b", "-o", "m", *QUICK)
    header = cli("predict", "m", "a.csv", "--probabilities")[1].splitlines()[0].split(",")
    assert len(set(header)) == 6


def test_many_classes_are_predicted_in_blocks_that_change_nothing(cli, rng, monkeypatch):
    net = fastmlp.Network([1, 500], loss="cross_entropy", seed=0)
    fastmlp.save(Model(RawInputs(["x"]), [Member([net])], Classes([np.arange(500)])), "m")
    lines = ["," if n % 97 == 1 else f"{rng.normal():.3f},{n}" for n in range(20_000)]
    Path("a.csv").write_text("\n".join(["x,z", *lines]))
    whole = cli("predict", "m", "a.csv", "--keep", "z")
    monkeypatch.setattr(reading, "ANSWERED_AT_ONCE", 500 * 97)
    tracemalloc.start()
    blocked = cli("predict", "m", "a.csv", "--keep", "z")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (blocked, len(whole[1].splitlines())) == (whole, 20_001)
    assert peak < 20_000 * 500 * 4 / 2  # half of what all the probabilities take


def test_no_command_lets_a_label_steer_the_terminal(cli):
    Path("a.csv").write_text(
        "x\x1b[2J,y\n" + "".join(f"{n},{'a' if n % 3 else chr(27) + '[31mb'}\n" for n in range(60))
    )
    commands = [["train", "a.csv", "--target", "y", "-o", "m", *QUICK], ["inspect", "m"]]
    for command in (*commands, ["evaluate", "m", "a.csv"], ["explain", "m", "a.csv"]):
        status, out, err = cli(*command)
        assert (status, "\x1b" in out + err, "\\x1b" in out + err) == (0, False, True)


def test_predict_loads_no_heavy_library(model):
    script = """
        import sys
        from fastmlp.cli.commands import app
        app(["predict", "m", "a.csv", "-o", "p.csv"], standalone_mode=False)
        print(sorted({"sklearn", "scipy", "pandas", "duckdb", "PIL", "matplotlib", "dask"} & set(sys.modules)))
    """
    assert run_python(script).stdout.strip() == "[]"
