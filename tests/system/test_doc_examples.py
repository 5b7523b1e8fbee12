"""The examples that need PyTorch."""

import torch
from manual import blocks, commands, run_commands, write_pictures
from test_gpu import cuda, one_thread  # noqa: F401


def test_the_gpu_page_runs_on_mock_graphs(cli, cuda, monkeypatch):  # noqa: F811
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    write_pictures()
    run_commands(cli, commands("gpu"))
    exec(blocks("gpu", "python"), names := {})
    assert names["model"].score(names["X"], names["y"]) > 0.8
    assert cuda.replays
