"""The commands and their options. The work is imported late, so that `--help` answers at once."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from typer import Argument, Option

import fastmlp
from fastmlp.cli.output import cause_of, printable, say

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)

DATA_HELP = "A table file, a folder of tables, pictures or IDX files, an .npz file, or digits, mnist or fashion-mnist."
Targets = Annotated[
    list[str] | None, Option("--target", metavar="COL", help="The column to predict, by name or position. Repeatable.")
]
Sheet = Annotated[str | None, Option(help="The Excel sheet, by name or position.")]
Separator = Annotated[str | None, Option(help="The separator, if the one that is found is wrong.")]
Encoding = Annotated[str | None, Option(help="The text encoding, such as cp1250.")]
Header = Annotated[bool | None, Option("--header/--no-header", help="Whether the first row holds names.")]
Decimal = Annotated[str | None, Option(metavar="point|comma", help="The decimal mark, if 1,234 or 1.234 is in doubt.")]
Dates = Annotated[str | None, Option(metavar="dmy|mdy|ymd", help="The order of a date, if 01/02/24 is in doubt.")]
Missing = Annotated[list[str] | None, Option(metavar="WORD", help="A word that means an empty cell. Repeatable.")]
Model = Annotated[Path, Argument(metavar="MODEL", help="A file written by 'fastmlp train'.", show_default=False)]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]


@app.callback(invoke_without_command=True)
def about(
    context: typer.Context, version: Annotated[bool, Option("--version", help="Show the version.")] = False
) -> None:
    """Train and use feedforward neural networks. Start with: fastmlp train digits"""
    if version or context.invoked_subcommand is None:
        print(f"fastmlp {fastmlp.__version__}" if version else context.get_help())
        raise typer.Exit


@app.command()
def train(
    data: Annotated[str, Argument(metavar="DATA", help=DATA_HELP)] = "digits",
    target: Targets = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Where to save the model. [default: a new name]")
    ] = None,
    test: Annotated[str | None, Option(metavar="DATA", help="Score on this data, not on held-out rows.")] = None,
    drop: Annotated[list[str] | None, Option(metavar="COL", help="Leave a column out. Repeatable.")] = None,
    weight: Annotated[str | None, Option(metavar="COL", help="A column that says how much each row counts.")] = None,
    task: Annotated[str | None, Option(help="classification or regression. [default: inferred]")] = None,
    preset: Annotated[str, Option(help="fast, default or best; for pictures also classic.")] = "default",
    hidden: Annotated[str | None, Option(metavar="N,N", help="The hidden layers' sizes, or 'none'.")] = None,
    activation: Annotated[str | None, Option(help="Such as relu, silu, tanh or sigmoid.")] = None,
    loss: Annotated[str | None, Option(help="For pictures: cross_entropy or quadratic.")] = None,
    optimizer: Annotated[str | None, Option(help="sgd, momentum, nesterov, adam or adamw.")] = None,
    rate: Annotated[float | None, Option(help="The learning rate at its peak.")] = None,
    batch_size: Annotated[int | None, Option(min=1, help="Rows in a step.")] = None,
    epochs: Annotated[int | None, Option(min=1, help="Passes over the data.")] = None,
    distortion: Annotated[float | None, Option(help="For pictures: 0 for none, 1 for handwriting.")] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same model.")] = 0,
    resume: Annotated[bool, Option("--resume", help="Carry on a run that was stopped.")] = False,
    plots: Annotated[Path | None, Option(metavar="DIR", help="Write pictures of the model and its results.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Train on this Dask cluster.")] = None,
    device: Annotated[str, Option(help="cpu, or cuda for a GPU.")] = "cpu",
    sheet: Sheet = None,
    sep: Separator = None,
    encoding: Encoding = None,
    header: Header = None,
    decimal: Decimal = None,
    dates: Dates = None,
    missing: Missing = None,
    as_json: AsJson = False,
) -> None:
    """Train a model, score it and save it. The options from --hidden to --distortion override the preset."""
    from fastmlp.cli import jobs, training

    recipe = {"preset": preset, "hidden": _sizes(hidden), "activation": activation, "loss": loss, "random_state": seed}
    steps = {"optimizer": optimizer, "rate": rate, "batch_size": batch_size, "epochs": epochs, "distortion": distortion}
    options = jobs.table_options(sheet, sep, encoding, header, decimal, dates, missing, target)
    options = options._replace(drop=drop or [], weight=weight, task=task)
    settings = recipe | steps | {"device": device}
    training.train(training.Request(data, test, output, options, settings, resume, plots, scheduler, as_json))


@app.command()
def evaluate(
    model: Model,
    data: Annotated[str, Argument(metavar="DATA", help=DATA_HELP)],
    target: Targets = None,
    sheet: Sheet = None,
    sep: Separator = None,
    encoding: Encoding = None,
    header: Header = None,
    decimal: Decimal = None,
    dates: Dates = None,
    missing: Missing = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on labelled data: on its test set, if it has one."""
    from fastmlp.cli import applying, jobs

    options = jobs.table_options(sheet, sep, encoding, header, decimal, dates, missing, target)
    applying.evaluate(model, data, options, as_json)


@app.command()
def predict(
    model: Model,
    data: Annotated[list[str], Argument(metavar="DATA...", help=DATA_HELP)],
    output: Annotated[Path | None, Option("--output", "-o", help="Write a .csv, .parquet or .xlsx file.")] = None,
    probabilities: Annotated[bool, Option("--probabilities", help="Add a column for each class.")] = False,
    keep: Annotated[list[str] | None, Option(metavar="COL", help="Copy an input column. Repeatable.")] = None,
    sheet: Sheet = None,
    sep: Separator = None,
    encoding: Encoding = None,
    header: Header = None,
    decimal: Decimal = None,
    dates: Dates = None,
    missing: Missing = None,
) -> None:
    """Print one CSV line for each row or picture."""
    from fastmlp.cli import applying, jobs

    options = jobs.table_options(sheet, sep, encoding, header, decimal, dates, missing)
    applying.predict(model, data, output, options, keep or [], probabilities)


@app.command()
def read(
    pictures: Annotated[list[Path], Argument(metavar="PICTURE...", help="Photos or scans.", show_default=False)],
    model: Annotated[Path | None, Option(help="Your own digit model, instead of the shipped one.")] = None,
    annotate: Annotated[
        Path | None, Option(help="Write the picture with its digits drawn in; a folder, for several pictures.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print each digit's box and confidence, as JSON.")] = False,
) -> None:
    """Print the handwritten digits in pictures, line by line."""
    from fastmlp.cli import reading

    raise typer.Exit(reading.read(pictures, model, as_json, annotate))


@app.command()
def inspect(model: Model, as_json: AsJson = False) -> None:
    """Show a model's layers and settings."""
    from fastmlp.cli import inspection

    inspection.show(model, as_json)


@app.command()
def explore(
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
) -> None:
    """Open a local page that shows what a network does and how it learns."""
    from fastmlp.cli import exploring, jobs

    options = jobs.table_options(sheet, sep, encoding, header, decimal, dates, missing, target)
    exploring.explore(model, data, options, port, browser)


@app.command()
def export(
    model: Model,
    to: Annotated[str, Option(help="onnx or c.", show_default=False)],
    output: Annotated[Path, Option("--output", "-o", help="The file to write.", show_default=False)],
) -> None:
    """Write a model, with its preprocessing and labels, for use without fastmlp."""
    from fastmlp.cli import exporting

    exporting.export(model, to, output)


def _sizes(text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    sizes = [] if text.strip().lower() in ("none", "0") else text.replace(",", " ").split()
    if not all(size.isdecimal() and int(size) for size in sizes):
        raise ValueError(f"--hidden takes sizes such as 16,16, or 'none', not {text!r}")
    return tuple(map(int, sizes))


def main() -> NoReturn:
    gc.set_threshold(200_000)  # importing scikit-learn makes many objects, and no garbage
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows gives a pipe or file a code page, which lacks most letters
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
    for stop in (getattr(signal, name, signal.SIGTERM) for name in ("SIGTERM", "SIGHUP")):  # Windows has no SIGHUP
        if signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)  # as Ctrl-C, so that work is kept and temporary files go
    try:
        status = app(prog_name="fastmlp", standalone_mode=False)
        sys.stdout.flush()
    except (KeyboardInterrupt, typer.Abort):
        status = 130
    except BrokenPipeError:
        # The reader has all it wants, as `head` does. Python's own flush at exit must not complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    except typer.TyperException as error:
        _fail(f"{error.format_message().rstrip('.')}; see --help", 2)
    except MemoryError as error:
        _fail(f"out of memory. {error}")
    except (OSError, ValueError, ModuleNotFoundError) as error:
        _fail(cause_of(error))
    if status == 130:
        _fail("interrupted", 130)
    sys.exit(status)


def _fail(message: str, status: int = 1) -> NoReturn:
    print("fastmlp:", printable(" ".join(message.split())), file=sys.stderr)
    sys.exit(status)
