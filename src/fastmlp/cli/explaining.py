"""`explain`."""

import json
from functools import partial
from pathlib import Path

from fastmlp.cli.output import say
from fastmlp.core import require
from fastmlp.data.tables import ReadOptions
from fastmlp.model import load_model
from fastmlp.workflow import ColumnRanking, check_output, rank_columns

CHART_SUFFIXES = (".png", ".svg", ".pdf")


def explain(model: Path, data: str, options: ReadOptions, chart: Path | None, as_json: bool) -> None:
    if chart:
        if chart.suffix.lower() not in CHART_SUFFIXES:
            raise ValueError(f"a chart's name ends in one of {', '.join(CHART_SUFFIXES)}, unlike {chart}")
        require("plot")
        check_output(chart, [model, data])
    ranking = rank_columns(load_model(model), data, options=options, note=say)
    if chart:
        _draw(ranking, chart)
    print(json.dumps(ranking.to_json()) if as_json else ranking)


def _draw(ranking: ColumnRanking, chart: Path) -> None:
    """Several targets get a numbered file each."""
    from fastmlp import plot
    from fastmlp.cli.plotting import write_figure

    for number, (target, sizes) in enumerate(ranking.targets.items(), 1):
        path = chart.with_stem(f"{chart.stem}-{number}") if len(ranking.targets) > 1 else chart
        measure = f"how far the column moves {ranking.measures[target]}, on average"
        write_figure(path, partial(plot.importances, sizes, measure))
        say(f"Wrote {path}.")
