"""The commands and their options. The work is imported late, so that `--help` answers at once."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Context, Option

import fastmlp
from fastmlp.cli import training
from fastmlp.cli.options import (
    DATA_HELP,
    AsJson,
    Data,
    Dates,
    Decimal,
    Encoding,
    Header,
    Missing,
    ModelFile,
    NotMissing,
    Separator,
    Sheet,
    Targets,
    Threshold,
    read_options,
    with_patterns_expanded,
)
from fastmlp.cli.output import say

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def about(context: Context, version: Annotated[bool, Option("--version", help="Show the version.")] = False) -> None:
    """Train and use feedforward neural networks. Start with: fastmlp train digits"""
    if version or context.invoked_subcommand is None:
        print(f"fastmlp {fastmlp.__version__}" if version else context.get_help())
        raise typer.Exit


app.command()(training.train)


@app.command()
def evaluate(
    context: Context,
    model: ModelFile,
    data: Data,
    target: Targets = None,
    threshold: Threshold = None,
    sheet: Sheet = None,
    sep: Separator = None,
    encoding: Encoding = None,
    header: Header = None,
    decimal: Decimal = None,
    dates: Dates = None,
    missing: Missing = None,
    not_missing: NotMissing = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on labelled data: on its test set, if it has one."""
    from fastmlp import workflow
    from fastmlp.model import load_model

    loaded = load_model(model)
    if threshold is not None:
        loaded = loaded.with_threshold(threshold)
    found = workflow.evaluate(loaded, data, target or (), options=read_options(context.params), note=say)
    print(json.dumps(found.scores) if as_json else found)


@app.command()
def predict(
    context: Context,
    model: ModelFile,
    data: Annotated[list[str], Argument(metavar="DATA...", help=DATA_HELP)],
    output: Annotated[Path | None, Option("--output", "-o", help="Write a .csv, .parquet or .xlsx file.")] = None,
    probabilities: Annotated[bool, Option("--probabilities", help="Add a column for each class.")] = False,
    interval: Annotated[
        float | None, Option(metavar="P", help="Add low and high, which hold the true number with this probability.")
    ] = None,
    reasons: Annotated[int | None, Option(min=1, metavar="N", help="Add each row's N strongest reasons.")] = None,
    threshold: Threshold = None,
    keep: Annotated[list[str] | None, Option(metavar="COL", help="Copy an input column. Repeatable.")] = None,
    sheet: Sheet = None,
    sep: Separator = None,
    encoding: Encoding = None,
    header: Header = None,
    decimal: Decimal = None,
    dates: Dates = None,
    missing: Missing = None,
    not_missing: NotMissing = None,
) -> None:
    """Print one CSV line for each row or picture."""
    from fastmlp.model import load_model
    from fastmlp.workflow import check_output, write_predictions

    if output:
        check_output(output, [model])
    loaded = load_model(model)
    if threshold is not None:
        loaded = loaded.with_threshold(threshold)
    write_predictions(
        loaded,
        with_patterns_expanded(data),
        output,
        probabilities=probabilities,
        interval=interval,
        reasons=reasons or 0,
        keep=keep or (),
        options=read_options(context.params),
        note=say,
    )


@app.command()
def explain(
    context: Context,
    model: ModelFile,
    data: Annotated[str, Argument(metavar="DATA", help="A table file, or a folder of tables. It needs no target.")],
    plot: Annotated[Path | None, Option("--plot", "-o", help="Draw the chart into a .png, .svg or .pdf file.")] = None,
    sheet: Sheet = None,
    sep: Separator = None,
    encoding: Encoding = None,
    header: Header = None,
    decimal: Decimal = None,
    dates: Dates = None,
    missing: Missing = None,
    not_missing: NotMissing = None,
    as_json: AsJson = False,
) -> None:
    """Rank a table's columns by how far they move the model's answers."""
    from fastmlp.cli import explaining

    explaining.explain(model, data, read_options(context.params), plot, as_json)


@app.command()
def read(
    pictures: Annotated[list[str], Argument(metavar="PICTURE...", help="Photos or scans.", show_default=False)],
    model: Annotated[Path | None, Option(help="Your own digit model, instead of the shipped one.")] = None,
    annotate: Annotated[
        Path | None, Option(help="Write the picture with its digits drawn in; a folder, for several pictures.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print each digit's box and confidence, as JSON.")] = False,
) -> None:
    """Print the handwritten digits in pictures, line by line."""
    from fastmlp.cli import reading

    paths = [Path(picture) for picture in with_patterns_expanded(pictures)]
    raise typer.Exit(reading.read(paths, model, as_json, annotate))


@app.command()
def inspect(model: ModelFile, as_json: AsJson = False) -> None:
    """Show a model's scores, settings and layers."""
    from fastmlp.cli import inspection

    inspection.show(model, as_json)


@app.command()
def explore(
    context: Context,
    model: Annotated[Path | None, Argument(metavar="[MODEL]", help="A model to look into.", show_default=False)] = None,
    data: Annotated[str | None, Option("--data", metavar="DATA", help=DATA_HELP)] = None,
    target: Targets = None,
    port: Annotated[int, Option(min=0, max=65535, help="[default: any free one]", show_default=False)] = 0,
    browser: Annotated[bool, Option("--browser/--no-browser", help="Whether to open the page.")] = True,
    sheet: Sheet = None,
    sep: Separator = None,
    encoding: Encoding = None,
    header: Header = None,
    decimal: Decimal = None,
    dates: Dates = None,
    missing: Missing = None,
    not_missing: NotMissing = None,
) -> None:
    """Open a local page that shows what a network does and how it learns."""
    from fastmlp.cli import exploring

    exploring.explore(model, data, target or [], read_options(context.params), port, browser)


@app.command()
def export(
    model: ModelFile,
    to: Annotated[str, Option(help="onnx or c.", show_default=False)],
    output: Annotated[Path, Option("--output", "-o", help="The file to write.", show_default=False)],
) -> None:
    """Write a model, with its preprocessing and labels, for use without fastmlp."""
    from fastmlp.cli import exporting

    exporting.export(model, to, output)
