"""The examples of the cluster's page run in `test_cluster.py`. Those for a GPU or C are among the system tests."""

import re

import pytest
import reference
from manual import PAGES, blocks, commands, run_commands, write_pictures, write_tables

HERE = [page for page in PAGES if page not in ("cluster", "gpu")]


@pytest.mark.parametrize("page", [page for page in HERE if blocks(page, "python")])
def test_a_pages_python_runs_as_written(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page == "reading":
        write_pictures()
    exec(blocks(page, "python"), names := {})
    assert names.keys() & {"net", "model", "reading"}


@pytest.mark.parametrize("page", list(filter(commands, HERE)))
def test_a_pages_commands_succeed(page, cli):
    write_tables()
    write_pictures()
    printed = run_commands(cli, commands(page))
    if page == "reading":
        assert printed == re.sub(r"\$ .*\n", "", blocks(page, "console"))


def test_every_link_between_pages_leads_somewhere():
    for page in PAGES.values():
        for target, heading in re.findall(r"\]\(([\w/-]+\.md)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
            text = (page.parent / target).read_text(encoding="utf-8").lower().replace("`", "")
            assert not heading or f"# {heading.replace('-', ' ')}\n" in text, (page.name, target, heading)


def test_the_reference_is_that_of_todays_docstrings():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.text(), "run: python tests/reference.py"
