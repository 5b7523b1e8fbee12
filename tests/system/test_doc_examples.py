"""The examples that need PyTorch."""

import pytest
import torch
from manual import blocks, commands, run_commands, write_pictures
from test_gpu import cuda, one_thread  # noqa: F401
from test_public_names import WITH_PYTORCH, assert_runs


def test_the_gpu_page_runs_on_mock_graphs(cli, cuda, monkeypatch):  # noqa: F811
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    write_pictures()
    run_commands(cli, commands("gpu"))
    exec(blocks("gpu", "python"), names := {})
    assert names["model"].score(names["X"], names["y"]) > 0.8
    assert cuda.replays


@pytest.mark.parametrize("example", WITH_PYTORCH, ids=lambda example: example.name)
def test_a_docstrings_example_runs_as_written(example):
    assert_runs(example)
