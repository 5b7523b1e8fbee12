"""The commands and their options. The work is imported late, so that `--help` answers at once."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click import argument, option

import fastmlp
from fastmlp.cli import options
from fastmlp.cli.help import InOrderOfUse
from fastmlp.cli.output import say
from fastmlp.cli.training import train

if TYPE_CHECKING:
    from fastmlp.data.tables import ReadOptions
    from fastmlp.model import Model


@click.group(
    cls=InOrderOfUse,
    commands=[train],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(fastmlp.__version__, message="fastmlp %(version)s", help="Show the version.")
@click.pass_context
def app(context: click.Context) -> None:
    """Train and use feedforward neural networks. Start with: fastmlp train digits"""
    if context.invoked_subcommand is None:
        print(context.get_help())


@app.command()
@options.model_file
@argument("data")
@option(
    "--target", "targets", metavar="COL", multiple=True, help="The right answers' column, if MODEL does not know it."
)
@options.threshold
@options.reads_tables
@options.as_json
def evaluate(
    model: Path, data: str, targets: Sequence[str], threshold: float | None, reading: "ReadOptions", as_json: bool
) -> None:
    """Score a model on data whose right answers are known.

    MODEL is a file that `fastmlp train` saved, and DATA is anything that it takes. If a set of pictures has a test
    part, that part is scored.
    """
    from fastmlp import workflow

    found = workflow.evaluate(_load(model, threshold), data, targets, options=reading, note=say)
    print(json.dumps(found.scores) if as_json else found)


@app.command()
@options.model_file
@argument("data", nargs=-1, required=True, callback=options.with_patterns_expanded)
@option("--output", "-o", type=options.PATH, metavar="FILE", help="Write a .csv, .parquet or .xlsx file instead.")
@option("--probabilities", is_flag=True, help="Add a column with each class's probability.")
@options.threshold
@option(
    "--interval", type=float, metavar="P", help="Add bounds that hold the true number with probability P, such as 0.9."
)
@option(
    "--reasons",
    type=click.IntRange(min=0),
    metavar="N",
    default=0,
    help="Add the N columns that move each answer the most.",
)
@option("--keep", metavar="COL", multiple=True, help="Copy an input column. Repeatable.")
@options.reads_tables
def predict(
    model: Path, data: list[str], output: Path | None, threshold: float | None, reading: "ReadOptions", **columns: Any
) -> None:
    """Print the answer for each row or picture, as CSV.

    MODEL is a file that `fastmlp train` saved. DATA is a table with the model's columns, a picture, or a folder of
    either.
    """
    from fastmlp.workflow import check_output, write_predictions

    if output:
        check_output(output, [model])
    write_predictions(_load(model, threshold), data, output, options=reading, note=say, **columns)
    if output:
        say(f"Wrote {output}.")


def _load(path: Path, threshold: float | None) -> "Model":
    from fastmlp.model import load_model

    model = load_model(path)
    if model.sequence:
        raise ValueError(f"{path} reads lines of handwriting: use it with `fastmlp read --model`")
    return model if threshold is None else model.with_threshold(threshold)


@app.command()
@options.model_file
@argument("data")
@option("--plot", "-o", type=options.PATH, metavar="FILE", help="Draw the chart into a .png, .svg or .pdf file.")
@options.reads_tables
@options.as_json
def explain(model: Path, data: str, plot: Path | None, reading: "ReadOptions", as_json: bool) -> None:
    """Rank a table's columns by how far they move the answers.

    MODEL is a model of tables. DATA is a table file or a folder of tables, and needs no target column.
    """
    from fastmlp.cli import explaining

    explaining.explain(model, data, reading, plot, as_json)


@app.command()
@argument("pictures", metavar="PICTURE...", nargs=-1, required=True, callback=options.with_patterns_expanded)
@option(
    "--model", type=options.PATH, metavar="FILE", help="Your own reader or digit model, instead of the shipped one."
)
@option(
    "--annotate", type=options.PATH, help="Draw the numbers into a copy of the picture. For several, name a folder."
)
@option("--csv", "as_csv", is_flag=True, help="Print numbers that stand in rows and columns as a table.")
@option("--json", "as_json", is_flag=True, help="Print each number's box and confidence, as JSON.")
def read(pictures: list[str], model: Path | None, annotate: Path | None, as_csv: bool, as_json: bool) -> int:
    """Print the handwritten numbers in photos or scans."""
    from fastmlp.cli import reading

    return reading.read(list(map(Path, pictures)), model, as_json, as_csv, annotate)


@app.command()
@options.model_file
@options.as_json
def inspect(model: Path, as_json: bool) -> None:
    """Show a model's scores, settings and layers."""
    from fastmlp.cli import inspection

    inspection.show(model, as_json)


@app.command()
@argument("model", type=options.PATH, required=False)
@option("--data", metavar="DATA", help="Data to train on or to try MODEL on, as `train` takes it.")
@options.targets
@option("--port", type=click.IntRange(0, 65535), metavar="N", default=0, help="The port, instead of any free one.")
@option("--browser/--no-browser", default=True, help="Whether to open the page.")
@options.reads_tables
def explore(
    model: Path | None, data: str | None, targets: Sequence[str], port: int, browser: bool, reading: "ReadOptions"
) -> None:
    """Open a local page that shows how a network learns.

    MODEL is a saved model to look into. Without one, the page shows the shipped digit networks.
    """
    from fastmlp.cli import exploring

    exploring.explore(model, data, list(targets), reading, port, browser)


@app.command()
@options.model_file
@option("--output", "-o", type=options.PATH, metavar="FILE", required=True, help="The file to write. Required.")
@option("--to", metavar="onnx|c", help="The format. By default the file's ending decides.")
def export(model: Path, to: str | None, output: Path) -> None:
    """Write a model as ONNX or C, for use without fastmlp.

    The file holds the model's preprocessing and labels too.

    \b
    Example:
      fastmlp export price.safetensors -o price.onnx
    """
    from fastmlp.cli import exporting

    exporting.export(model, to, output)
