import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


# The others need a GPU, a cluster, a photo or PyTorch.
RUNNABLE = "tutorial networks scikit-learn tables pictures plots checkpoints large-data export model-file"


@pytest.mark.parametrize("page", ["../README", *RUNNABLE.split()])
def test_a_pages_python_runs_as_written(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(examples(f"docs/{page}.md")), names)
    assert names.keys() & {"net", "model"}


def test_every_link_between_pages_leads_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target, heading in re.findall(r"\]\(([\w/-]+\.md)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
            text = (page.parent / target).read_text(encoding="utf-8").lower().replace("`", "")
            assert not heading or f"# {heading.replace('-', ' ')}\n" in text, (page.name, target, heading)
