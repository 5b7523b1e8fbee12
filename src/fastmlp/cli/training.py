"""`train`. The work is imported late, so that `--help` answers at once."""

import json
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from fastmlp.cli.options import (
    AsJson,
    Data,
    Dates,
    Decimal,
    Encoding,
    Header,
    Missing,
    NotMissing,
    Separator,
    Sheet,
    Targets,
    Threshold,
    read_options,
    sizes,
)
from fastmlp.cli.output import say

MODEL_SUFFIX = ".safetensors"
SETTINGS = ("preset", "activation", "loss", "optimizer", "rate", "batch_size", "epochs", "distortion", "device")
SETTINGS += ("threshold", "time_limit")


def train(
    context: Context,
    data: Data = "digits",
    target: Targets = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Where to save the model. [default: a new name]")
    ] = None,
    test: Annotated[str | None, Option(metavar="DATA", help="Score on this data, not on held-out rows.")] = None,
    time: Annotated[
        str | None, Option(metavar="COL", help="The column that dates the rows, or 'none'. [default: noticed]")
    ] = None,
    group: Annotated[
        str | None, Option(metavar="COL", help="The id that groups the rows, or 'none'. [default: noticed]")
    ] = None,
    folds: Annotated[int | None, Option(metavar="N", help="Cross-validate with so many folds.")] = None,
    drop: Annotated[list[str] | None, Option(metavar="COL", help="Leave a column out. Repeatable.")] = None,
    categorical: Annotated[
        list[str] | None, Option(metavar="COL", help="A column whose numbers are codes. Repeatable.")
    ] = None,
    text: Annotated[list[str] | None, Option(metavar="COL", help="A column of free text. Repeatable.")] = None,
    weight: Annotated[str | None, Option(metavar="COL", help="A column that says how much each row counts.")] = None,
    task: Annotated[str | None, Option(help="classification or regression. [default: inferred]")] = None,
    threshold: Threshold = None,
    size: Annotated[int | None, Option(metavar="N", help="For picture files: the longer side, in pixels.")] = None,
    preset: Annotated[str, Option(help="fast, default or best; for pictures also classic.")] = "default",
    conv: Annotated[
        str | None, Option(metavar="N,N", help="For pictures: each convolution's channels, or 'none'.")
    ] = None,
    hidden: Annotated[str | None, Option(metavar="N,N", help="The hidden layers' sizes, or 'none'.")] = None,
    activation: Annotated[str | None, Option(help="Such as relu, silu, tanh or sigmoid.")] = None,
    loss: Annotated[str | None, Option(help="For pictures: cross_entropy or quadratic.")] = None,
    optimizer: Annotated[str | None, Option(help="sgd, momentum, nesterov, adam or adamw.")] = None,
    rate: Annotated[float | None, Option(help="The learning rate at its peak.")] = None,
    batch_size: Annotated[int | None, Option(min=1, help="Rows in a step.")] = None,
    epochs: Annotated[int | None, Option(min=1, help="Passes over the data.")] = None,
    distortion: Annotated[float | None, Option(help="For pictures: 0 for none, 1 for handwriting.")] = None,
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="For pictures: train for about this long.")
    ] = None,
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
    not_missing: NotMissing = None,
    as_json: AsJson = False,
) -> None:
    """Train a model, score it and save it. The options from --conv to --distortion override the preset."""
    from fastmlp.data.dataset import open_dataset
    from fastmlp.workflow import check_output, fit_and_score

    settings = {name: context.params[name] for name in SETTINGS}
    settings |= {"hidden": sizes("--hidden", hidden, "16,16"), "conv": sizes("--conv", conv, "16,32,64")}
    settings |= {"categorical": categorical or None, "text": text or None}
    if output:
        check_output(output, filter(None, [data, test]), [MODEL_SUFFIX])
    if plots:
        from fastmlp.cli import plotting

        plotting.check(plots)
    options = read_options(context.params)
    dataset = open_dataset(
        data, target or (), test=test, drop=drop or (), weight=weight, task=task, size=size, options=options
    )
    report = fit_and_score(
        dataset,
        time=time,
        group=group,
        folds=folds,
        seed=seed,
        output=output or (Path(data).resolve().name.split(".")[0] or "model") + MODEL_SUFFIX,
        overwrite=output is not None,
        resume=resume,
        client=scheduler,
        note=say,
        **settings,
    )
    try:
        print(json.dumps(report.to_json()) if as_json else report, flush=True)
    finally:
        if plots:
            written = plotting.write_plots(plots, *report.scored)
            say(f"Wrote {len(written)} plots into {plots}{' (before the refit)' if report.tests else ''}.")
