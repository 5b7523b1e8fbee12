"""`train`. The work is imported late, so that `--help` answers at once."""

import json
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click import option

from fastmlp.cli import options
from fastmlp.cli.help import WithHeadings
from fastmlp.cli.output import say

if TYPE_CHECKING:
    from fastmlp.data.tables import ReadOptions

MODEL_SUFFIX = ".safetensors"
COUNT = click.IntRange(min=1)


@click.command(cls=WithHeadings)
@click.argument("data", default="digits")
@options.targets
@option("--output", "-o", type=options.PATH, metavar="FILE", help="Where to save the model. By default DATA names it.")
@option(
    "--preset",
    metavar="NAME",
    default="default",
    help="How much work to spend: fast, default or best. For pictures, classic is the textbooks' small network.",
)
@option("--time-limit", type=float, metavar="SECONDS", help="Train for about this long, in all.")
@option(
    "--task",
    metavar="NAME",
    help="classification, regression, or reading (of handwritten lines). By default the target decides.",
)
@options.threshold
@option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    metavar="N",
    default=0,
    help="The same seed gives the same model. The default is 0.",
)
@option("--resume", is_flag=True, help="Carry on a run that was stopped.")
@option("--plots", type=options.PATH, metavar="DIR", help="Write charts of the model and its results into this folder.")
@option("--drop", metavar="COL", multiple=True, help="Leave a column out. Repeatable.")
@option("--categorical", metavar="COL", multiple=True, help="Read a column as categories, such as codes. Repeatable.")
@option("--text", metavar="COL", multiple=True, help="Read a column as free text. Repeatable.")
@option("--weight", metavar="COL", help="A column that says how much each row counts.")
@option("--test", metavar="DATA", help="Score on this data, and not on rows that are held out of training.")
@option("--time", metavar="COL", help="The column that dates the rows, or 'none'. By default one is looked for.")
@option(
    "--group", metavar="COL", help="The id that rows share, as a patient's, or 'none'. By default one is looked for."
)
@option("--folds", type=int, metavar="N", help="Cross-validate: train N times, holding other rows out each time.")
@option("--hidden", metavar="N,N", callback=options.sizes, help="The hidden layers' sizes, or 'none'.")
@option("--activation", metavar="NAME", help="Such as relu, silu, tanh or sigmoid.")
@option("--optimizer", metavar="NAME", help="sgd, momentum, nesterov, adam or adamw.")
@option("--rate", type=float, metavar="RATE", help="The learning rate at its peak.")
@option("--batch-size", type=COUNT, metavar="N", help="The number of rows in a step.")
@option("--epochs", type=COUNT, metavar="N", help="The number of passes over the data.")
@option("--size", type=COUNT, metavar="N", help="Resize picture files to N pixels on the longer side.")
@option("--conv", metavar="N,N", callback=options.sizes, help="Each convolutional layer's filters, or 'none'.")
@option("--loss", metavar="NAME", help="cross_entropy or quadratic.")
@option("--distortion", type=float, metavar="STRENGTH", help="Warp the pictures: 0 for never, 1 for handwriting.")
@option("--scheduler", metavar="ADDRESS", help="Train on the Dask cluster at this address.")
@option("--device", metavar="NAME", default="cpu", help="cpu (the default), or cuda for a GPU.")
@options.reads_tables
@options.as_json
def train(
    data: str,
    targets: Sequence[str],
    output: Path | None,
    test: str | None,
    drop: Sequence[str],
    categorical: Sequence[str],
    text: Sequence[str],
    weight: str | None,
    task: str | None,
    size: int | None,
    plots: Path | None,
    scheduler: str | None,
    reading: "ReadOptions",
    as_json: bool,
    **settings: Any,
) -> None:
    """Train a model, score it and save it.

    DATA is a table file (CSV, Excel, Parquet, JSON and others), a folder of tables or of pictures, an IDX or .npz file
    of pictures, or one of the names digits, mnist and fashion-mnist.

    \b
    Examples:
      fastmlp train houses.csv --target price
      fastmlp train my-pictures --time-limit 60
    """
    from fastmlp.cluster import connected
    from fastmlp.data.dataset import open_dataset
    from fastmlp.workflow import check_output, fit_and_score

    if output:
        check_output(output, filter(None, [data, test]), [MODEL_SUFFIX])
    if task == "reading":
        from fastmlp.cli.reading import train_reader

        return train_reader(data, targets, test, output, as_json, settings)
    if plots:
        from fastmlp.cli import plotting

        plotting.check(plots)
    with connected(scheduler) as client:
        report = fit_and_score(
            open_dataset(data, targets, test=test, drop=drop, weight=weight, task=task, size=size, options=reading),
            output=output or (Path(data).resolve().name.split(".")[0] or "model") + MODEL_SUFFIX,
            overwrite=output is not None,
            client=client,
            note=say,
            categorical=list(categorical) or None,
            text=list(text) or None,
            **settings,
        )
    try:
        print(json.dumps(report.to_json()) if as_json else report, flush=True)
    finally:
        if plots:
            with _without_checks():
                written = plotting.write_plots(plots, *report.scored)
            which = " They show the model that was scored, before the refit on all rows." if report.tests else ""
            say(f"Wrote {len(written)} plots into {plots}.{which}")


@contextmanager
def _without_checks() -> Iterator[None]:
    """Held-out rows are no new data, and test rows have been checked already."""
    from fastmlp.model import NewDataWarning

    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore", category=NewDataWarning):
            yield
    finally:
        logging.disable(logging.NOTSET)
