"""Writes docs/reference.md from the docstrings of the top-level names: python tests/reference.py"""

import inspect
import re
from pathlib import Path

import fastmlp

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
OPENING = """# Reference

These are the names that `import fastmlp` gives, as `help()` shows them. `python tests/reference.py` writes this page
from their docstrings. The methods of each class have their own `help()`, and [Plots](plots.md) lists `fastmlp.plot`.
"""


def call(name, thing):
    """Without annotations, which would hide the defaults."""
    if inspect.isclass(thing) and issubclass(thing, BaseException):
        return f"class {name}({thing.__base__.__name__})"
    parameters = [each.replace(annotation=each.empty) for each in inspect.signature(thing).parameters.values()]
    return re.sub(r"<function (\w+) at \w+>", r"\1", f"{name}{inspect.Signature(parameters)}")


def section(heading, body):
    if heading == "Examples":
        return f"```pycon\n{body}\n```"
    if heading != "Parameters":
        return f"**{heading}.** {body}"
    entries = [" ".join(entry.split()) for entry in re.split(r"\n(?=\S)", body)]
    return "\n".join(
        re.sub(r"^(?:(.+?) : )?", lambda found: f"- `{found[1]}`: " if found[1] else "- ", each) for each in entries
    )


def entry(name):
    thing = getattr(fastmlp, name)
    summary, *rest = re.split(r"\n\n(\w+)\n-+\n", inspect.getdoc(thing))
    sections = map(section, rest[::2], rest[1::2])
    return "\n\n".join([f"## `{name}`", f"`{call(name, thing)}`", summary, *sections])


def text():
    return "\n\n".join([OPENING.strip(), *map(entry, sorted(fastmlp.__all__, key=str.lower))]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
