"""`train`."""

import json
import time
from pathlib import Path
from typing import Any

import fastmlp
from fastmlp.cli import picture_jobs, table_jobs
from fastmlp.cli.jobs import Job, TableOptions, hold_out
from fastmlp.cli.output import check_output, printable, say, unused_model_path
from fastmlp.cli.scoring import answers, in_words, score, trivial_answers
from fastmlp.data.pictures import holds_pictures
from fastmlp.data.pixel_tables import as_pictures
from fastmlp.data.tables import read_table


def train(
    data: str, test: str | None, output: Path | None, options: TableOptions, settings: dict[str, Any], as_json: bool
) -> None:
    check_output(output or unused_model_path(data), [data, *([test] if test else [])])
    job, began = _job(data, test, options, settings), time.perf_counter()
    learned, held = (job.data, job.test) if job.test else hold_out(job, settings["random_state"]) or (job.data, None)
    if held and not job.test:
        say(f"Training on {learned.rows:,} rows, to score on the other {held.rows:,}.")
    model, scores, baseline = job.fit(learned), None, None
    if held:
        scores = score(model, answers(model, held.X), held)
        baseline = score(model, trivial_answers(model, learned, held.rows), held)
    if learned is not job.data:
        say(f"Training again on all {job.data.rows:,} rows.")
        model = job.fit(job.data)
    path = output or unused_model_path(data)  # only now, as another run may have taken a name meanwhile
    fastmlp.save(model, path)
    report = {"model": str(path), "rows": job.data.rows, "seconds": time.perf_counter() - began}
    if as_json:
        print(json.dumps(report | {"test": scores, "baseline": baseline}))
        return
    print(f"Trained {_summary(model)} in {report['seconds']:.1f} s")
    if scores and baseline:
        print(f"On {scores['rows']:,} {'test' if job.test else 'held-out'} rows: {in_words(scores)}")
        print(f"Always answering the {'commonest class' if job.classifies else 'mean'}: {in_words(baseline)}")
    else:
        print("Too few different rows to hold some out for a score")
    print(f"Saved {printable(path)}")


def _job(data: str, test: str | None, options: TableOptions, settings: dict[str, Any]) -> Job:
    as_table = options.drop or options.weight or options.task or len(options.targets) > 1
    if holds_pictures(data):
        job = picture_jobs.from_set(data, test, options, settings)
        if as_table or options.targets:
            raise ValueError(f"--target, --drop, --weight and --task are for tables, but {data} holds pictures")
        return job
    target = next(iter(options.targets), None)
    table = read_table(data, options.reading, target, [*options.targets[1:], *options.drop])
    if pictures := not as_table and as_pictures(table, target):
        return picture_jobs.from_table(table, *pictures, test, options, settings)
    return table_jobs.from_table(table, test, options, settings)


def _summary(model: Any) -> str:
    networks = model.to_parts().networks
    size = f"({sum(net.n_parameters for net in networks):,} parameters)"
    if not isinstance(model, fastmlp.ImageClassifier):
        return f"a blend of {len(networks)} networks {size}"
    sizes = "-".join(map(str, model.network_.sizes))
    return f"{sizes} {size} for {len(model.history_.loss)} epochs, with distortion {model.distortion_:g},"
