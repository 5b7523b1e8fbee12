"""Every name in an `__all__` explains itself in `help()`, with an example that runs. The fronts use no other names."""

import ast
import doctest
import importlib
import inspect
import re
from collections import Counter
from pathlib import Path

import pytest

import fastmlp

SOURCE = Path(fastmlp.__file__).parent
PACKAGES = sorted(".".join(path.parent.relative_to(SOURCE.parent).parts) for path in SOURCE.rglob("__init__.py"))


def exported(package):
    return getattr(importlib.import_module(package), "__all__", [])


def is_ours(thing):
    return (inspect.isclass(thing) or inspect.isfunction(thing)) and thing.__module__.startswith("fastmlp.")


NAMED = [getattr(importlib.import_module(package), name) for package in PACKAGES for name in exported(package)]
PUBLIC = list(dict.fromkeys(filter(is_ours, NAMED)))


def examples_of(thing):
    """A class's own, and those of the methods that it has from any class of ours."""
    owners = [each for each in thing.__mro__ if is_ours(each)] if inspect.isclass(thing) else [thing]
    return [found for owner in owners for found in doctest.DocTestFinder().find(owner) if found.examples]


EXAMPLES = {(each.filename, each.name): each for thing in PUBLIC for each in examples_of(thing)}
WITH_PYTORCH = [each for each in EXAMPLES.values() if each.name.endswith("_torch")]  # among the system tests
WITHOUT_PYTORCH = [each for each in EXAMPLES.values() if not each.name.endswith("_torch")]


def takes_arguments(thing):
    is_plain_error = inspect.isclass(thing) and issubclass(thing, BaseException) and "__init__" not in vars(thing)
    return not is_plain_error and not getattr(thing, "_is_protocol", False)


@pytest.mark.parametrize("thing", PUBLIC, ids=lambda thing: thing.__name__)
def test_help_gives_the_parameters_the_result_and_an_example(thing):
    text = inspect.getdoc(thing) or ""
    assert ">>> " in text
    if takes_arguments(thing):
        signature = inspect.signature(thing)
        unnamed = [name for name in signature.parameters if not re.search(rf"\b{name}\b", text) and name[0] != "_"]
        assert not unnamed
        if inspect.isfunction(thing) and signature.return_annotation not in (None, "None"):
            assert re.search(r"^(Returns|Yields)\n-+$", text, re.MULTILINE)


@pytest.mark.parametrize("example", WITHOUT_PYTORCH, ids=lambda example: example.name)
def test_an_example_runs_as_written(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_runs(example)


def assert_runs(example):
    report = []
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(example, out=report.append).failed, "".join(report)


def nodes(folder, kind):
    for path in sorted(folder.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, kind):
                yield path.name, node


@pytest.mark.parametrize("front", ["cli", "explorer"])
def test_a_front_imports_only_public_names(front):
    private = []
    for file, node in nodes(SOURCE / front, ast.ImportFrom | ast.Import):
        for alias in node.names:
            module, name = (node.module, alias.name) if isinstance(node, ast.ImportFrom) else (alias.name, None)
            is_foreign = module.split(".")[0] == "fastmlp" and module.split(".")[1:2] != [front]
            is_public = module in PACKAGES and (name in (None, *exported(module)) or f"{module}.{name}" in PACKAGES)
            if is_foreign and not is_public:
                private.append((file, module, name))
    assert not private


def test_no_class_name_is_used_twice():
    counts = Counter(node.name for _, node in nodes(SOURCE, ast.ClassDef))
    assert not [name for name, count in counts.items() if count > 1]


def test_the_root_holds_no_loose_module():
    assert {path.name for path in SOURCE.glob("*.py")} == {"__init__.py", "__main__.py"}
