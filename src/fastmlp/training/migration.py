"""The one place where a checkpoint of an older format becomes one of the present format, as it is loaded."""

import ast
import re
from typing import Any

from fastmlp.core.arrays import Array
from fastmlp.training.facts import Facts, plain

RENAMED_ARRAYS = {"parameters": "variables", "state": "moments"}  # of a run
RENAMED_FIELDS = {"fewest_steps": "min_steps", "most_bins": "max_bins"}  # of a recipe
CHOICES = ("/preset", "/recipe", "/distortion")
BEGAN_IN_FORMAT_1 = "/began in format 1"  # a record that stays when the file is written again
MAX_FACT_LENGTH = 100_000


def from_format_1(
    description: dict[str, Any], arrays: dict[str, Array], facts: Facts
) -> tuple[dict[str, Any], dict[str, Array]]:
    """`facts` are those of the job that opens it. They tell which of the old facts are meant as text."""
    records = description["records"] | {BEGAN_IN_FORMAT_1: True}
    runs = [name for name, value in records.items() if isinstance(value, dict) and "steps" in value]
    for name in runs:
        records[name] = records[name] | {"pieces": None, "began_with": None, "seconds": 0.0, "first_step": None}
    for name in records:
        if name.endswith("/recipe"):
            records[name] = {RENAMED_FIELDS.get(field, field): value for field, value in records[name].items()}
    for name in list(records):
        if name.startswith("/first/") and name.endswith(CHOICES):  # so that the command's score describes its refit
            records.setdefault(name.replace("/first/", "/second/"), records[name])
    renamed = {f"{run}:{old}": f"{run}:{new}" for run in runs for old, new in RENAMED_ARRAYS.items()}
    migrated = description | {"job": _facts_as_data(description["job"], facts), "records": records}
    return migrated, {renamed.get(name, name): array for name, array in arrays.items()}


def _facts_as_data(texts: dict[str, str], now: Facts) -> Facts:
    """Format 1 held each fact as Python prints it."""
    facts: Facts = {}
    for name, value in now.items():
        text = texts.get(name, "None")
        facts[name] = text if isinstance(value, str) else _literal(text)
    if "network" in texts:  # a checkpoint of `train`
        _, network = _call(texts["network"], "sizes")
        facts["network"] = network["sizes"]
        facts["activation"] = network["activation"]
        facts["loss"] = network["loss"]
        facts["loss parameters"] = _literal(texts["loss"])
        facts["optimizer"], settings = _call(texts["optimizer"])
        facts |= settings
    return facts


def _call(text: str, *positional: str) -> tuple[str, Facts]:
    """The name and the arguments in text such as "Adam(rate=0.001)"."""
    call: Any = _parsed(text)
    arguments = dict(zip(positional, call.args, strict=False)) | {each.arg: each.value for each in call.keywords}
    return call.func.id, {name: _literal(ast.unparse(node)) for name, node in arguments.items()}


def _literal(text: str) -> Any:
    try:
        return plain(ast.literal_eval(_parsed(text)))
    except ValueError:
        return text


def _parsed(text: str) -> ast.expr:
    """Text that is no Python stands for itself."""
    without_numpy = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", text[:MAX_FACT_LENGTH])
    try:
        return ast.parse(without_numpy, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Constant(text)
