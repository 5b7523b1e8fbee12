"""The examples of the cluster's page run in `test_cluster.py`. Those for a GPU or C are among the system tests."""

import re

import pytest
import reference
from manual import PAGES, ROOT, blocks, commands, copy_supplied_files, run_commands, write_pictures, write_tables

import fastmlp

HERE = [page for page in PAGES if page not in ("cluster", "gpu")]
SELF_CONTAINED = ("README", "install", "tutorial", "tables", "scores")  # they name no file that a clone lacks


@pytest.mark.parametrize("page", [page for page in HERE if blocks(page, "python")])
def test_a_pages_python_runs_as_written(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy_supplied_files()
    exec(blocks(page, "python"), names := {})
    assert names.keys() & {"net", "model", "reading"}


@pytest.mark.parametrize("page", list(filter(commands, HERE)))
def test_a_pages_commands_succeed(page, cli):
    copy_supplied_files()
    if page not in SELF_CONTAINED:
        write_tables()
        write_pictures()
    printed = run_commands(cli, commands(page))
    if page == "reading":
        assert printed == re.sub(r"\$ .*\n", "", blocks(page, "console"))


def test_every_link_leads_somewhere():
    for page in (*PAGES.values(), ROOT / "CONTRIBUTING.md", ROOT / "examples" / "README.md"):
        for name, anchor in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            assert not anchor or anchor in anchors(target), (page.name, name, anchor)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_readme_links_to_every_page():
    readme = PAGES["README"].read_text(encoding="utf-8")
    assert [name for name in PAGES if f"(docs/{name}.md" not in readme] == ["README"]


def test_the_reference_is_that_of_todays_docstrings():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.text(), "run: python tests/reference.py"


def test_the_reference_has_every_public_name_and_all_that_the_examples_import():
    wanted = {*fastmlp.__all__, *(f"plot.{name}" for name in fastmlp.plot.__all__)}
    for page in PAGES:
        for package, names in re.findall(r"^from fastmlp\.([\w.]+) import (.*)", blocks(page, "python"), re.MULTILINE):
            wanted |= {f"{package}.{name}" for name in names.split(", ")}
    assert wanted <= set(reference.NAMES)
