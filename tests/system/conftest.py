"""Tests that need real data, PyTorch or other programs. Here a skip is a failure, unless hardware is lacking."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("FASTMLP_DATA", Path(__file__).parents[3] / "shared" / "data"))
    assert folder.is_dir(), f"{folder} is missing; set FASTMLP_DATA"
    return folder


@pytest.fixture(scope="module")
def browser():
    from explorers import chromium

    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser, explorer):
    from visits import visits

    with visits(browser, explorer) as open_tab:
        yield open_tab


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and not item.get_closest_marker("hardware"):
        report.outcome = "failed"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    if report.skipped:
        report.outcome = "failed"
    return report
