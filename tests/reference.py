"""Writes docs/reference.md from the docstrings of the public names: python tests/reference.py"""

import inspect
import pkgutil
import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
OPENING = """# Reference

These are the public names of `fastmlp`, as `help()` shows them. A name with a dot is in that subpackage, so
`workflow.write_predictions` comes from `fastmlp.workflow`. The page is made from the docstrings, by
`python tests/reference.py`.
"""
TOPICS = {
    "Estimators": "TabularClassifier TabularRegressor ImageClassifier MLPClassifier MLPRegressor from_sklearn "
    "evaluation.Explanation",
    "Whole jobs on files": "open_dataset fit_and_score evaluate workflow.write_predictions workflow.rank_columns "
    "workflow.TrainingReport workflow.Evaluation workflow.ColumnRanking data.tables.ReadOptions "
    "data.pictures.PictureSet",
    "Networks": "Network Conv Activation Loss huber quantile",
    "Training": "train SGD Adam AdamW Augmentation History Epoch training.advance training.TrainingState "
    "training.RunConfig training.InMemory training.RandomOrder",
    "Saving and export": "save load load_model Model to_onnx to_c to_torch from_torch",
    "Handwriting": "read handwriting.adapt_reader handwriting.Reading handwriting.WrittenNumber handwriting.Digit",
    "Plots": "plot.learning_curves plot.network plot.weight_images plot.confusion_matrix plot.predicted_against_true "
    "plot.column_importance plot.importances plot.decision_surface plot.cost_surface plot.Trail",
    "Errors and warnings": "DivergenceError FileFormatError Interrupted NewDataWarning data.tables.AmbiguityError",
}
NAMES = [name for names in TOPICS.values() for name in names.split()]
# Beside fitted attributes, which end in an underscore. A class's other members are for the library's own use.
MEMBERS = """fit partial_fit predict predict_proba predict_log_proba predict_interval explain importances
hidden_activations input_gradients activations cost gradient jacobian examples weights biases scales means variances
masks parameters variables shapes sizes n_parameters answers network network_inputs with_threshold ranking reasons
baseline to_json read read_labelled text table digits csv annotated"""
SHORT_DEFAULTS = {
    r"<function (\w+) at \w+>": r"\1",
    r"<class 'numpy\.(\w+)'>": r"\1",
    "<factory>": "...",
    r"<bound method Logger\.(\w+) of <.*?>>": r"logger.\1",
    r"=ReadOptions\(.*?max_bytes=\d+\)": "=ReadOptions()",
    r"^(\w+)\(self(, )?": r"\1(",
}


def call(name, thing):
    """Without annotations, which would hide the defaults."""
    if inspect.isclass(thing) and issubclass(thing, BaseException):
        return f"class {name}({thing.__base__.__name__})"
    parameters = [each.replace(annotation=each.empty) for each in inspect.signature(thing).parameters.values()]
    text = f"{name}{inspect.Signature(parameters)}"
    for long, short in SHORT_DEFAULTS.items():
        text = re.sub(long, short, text)
    return text


def parts(thing):
    """A docstring's summary, and its sections by their headings."""
    summary, *rest = re.split(r"\n\n(\w+)\n-+\n", inspect.getdoc(thing) or "")
    return summary, dict(zip(rest[::2], rest[1::2], strict=True))


def parameter_list(body, indent=""):
    entries = [" ".join(entry.split()) for entry in re.split(r"(?<!,)\n(?=\S)", body)]
    items = [re.sub(r"^(.+?) : ", r"`\1`: ", entry) for entry in entries]
    return "\n".join(f"{indent}- {item}" for item in items)


def section(heading, body):
    if heading == "Examples":
        return f"```pycon\n{body}\n```"
    return parameter_list(body) if heading in ("Parameters", "Attributes") else f"**{heading}.** {body}"


def members(owner):
    for name in dir(owner):
        is_fitted = name.endswith("_") and not name.startswith("_")
        member = inspect.getattr_static(owner, name)
        is_code = hasattr(member, "__get__") and not issubclass(owner, tuple)  # a field is among the parameters
        if is_code and (is_fitted or (name in MEMBERS.split() and inspect.getdoc(getattr(owner, name)))):
            yield name, getattr(owner, name)


def member_item(name, member):
    summary, sections = parts(member)
    title = call(name, member) if inspect.isfunction(member) else name
    returns = f" **Returns.** {sections['Returns']}" if "Returns" in sections else ""
    lines = [" ".join(f"- `{title}`{': ' if summary else ''}{summary}{returns}".split())]
    if "Parameters" in sections:
        lines.append(parameter_list(sections["Parameters"], "  "))
    return "\n".join(lines)


def entry(name):
    package, _, own_name = f"fastmlp.{name}".rpartition(".")
    thing = getattr(pkgutil.resolve_name(package), own_name)
    summary, sections = parts(thing)
    blocks = [f"### `{name}`", f"`{call(own_name, thing)}`", summary]
    blocks += [section(heading, body) for heading, body in sections.items() if body.strip() != "None"]
    items = [member_item(*member) for member in members(thing)] if inspect.isclass(thing) else []
    if items:
        blocks += ["**Methods and attributes.**", "\n".join(items)]
    return "\n\n".join(blocks)


def index():
    lines = ["| Topic | Names |", "|---|---|"]
    for topic, names in TOPICS.items():
        links = [f"[`{name}`](#{name.lower().replace('.', '')})" for name in names.split()]
        lines.append(f"| {topic} | {', '.join(links)} |")
    return "\n".join(lines)


def text():
    blocks = [OPENING.strip(), index()]
    for topic, names in TOPICS.items():
        blocks += [f"## {topic}", *map(entry, names.split())]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
