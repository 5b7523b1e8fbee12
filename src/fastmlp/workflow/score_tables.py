"""The tables that follow a classifier's scores: its classes, and its thresholds."""

from collections.abc import Iterator

from fastmlp.core.wording import printable
from fastmlp.evaluation.tally import Scores

MAX_LISTED = 100
LABEL_WIDTH = 24


def class_table(scores: Scores) -> Iterator[str]:
    """Each class's figures, and beside them the confusion matrix if it fits."""
    classes = scores.get("classes")
    if not classes:
        return
    is_cut = len(classes) > MAX_LISTED
    shown = sorted(classes, key=lambda each: each["right"] - each["rows"])[:MAX_LISTED] if is_cut else classes
    names = [printable(each["class"])[:LABEL_WIDTH] for each in shown]
    side = max(5, *map(len, names))
    cell = max(len(str(max(each["rows"] for each in shown))), min(8, side if side > 5 else max(map(len, names)))) + 1
    has_matrix = "predicted_as" in classes[0]
    yield ""
    yield f"{'class':<{side}} {'rows':>7} {'recall':>7} {'precision':>9}" + "  | predicted as" * has_matrix
    if has_matrix:
        yield f"{'':<{side + 26}}  |" + "".join(f"{name[: cell - 1]:>{cell}}" for name in names)
    for name, each in zip(names, shown, strict=True):
        figures = f"{name:<{side}} {each['rows']:>7,} {_share(each['recall']):>7} {_share(each['precision']):>9}"
        confusions = "".join(f"{count or '.':>{cell}}" for count in each.get("predicted_as", ()))
        yield f"{figures}  |{confusions}" if has_matrix else figures
    if is_cut:
        yield f"These {MAX_LISTED} of the {len(classes):,} classes have the most mistakes."


def threshold_table(scores: Scores, rows: str) -> Iterator[str]:
    """What each threshold would catch, and what it would cost in false alarms."""
    if "thresholds" not in scores:
        return
    line = "{:>9} {:>8} {:>8} {:>8} {:>12} {:>7} {:>9}  {}".format
    marks = {"in use": scores["threshold"], "suggested": scores["suggested_threshold"]}
    yield ""
    yield f"Flagging the class {scores['positive']} from each probability on, in {rows}:"
    yield line("threshold", "flagged", "caught", "missed", "false alarms", "recall", "precision", "").rstrip()
    for each in scores["thresholds"]:
        counts = [f"{each[name]:,}" for name in ("flagged", "caught", "missed", "false_alarms")]
        mark = ", ".join(word for word, threshold in marks.items() if threshold == each["threshold"])
        yield line(f"{each['threshold']:g}", *counts, _share(each["recall"]), _share(each["precision"]), mark).rstrip()
    if marks["suggested"] != marks["in use"]:
        yield f"To balance recall and precision best (by F1), give train or predict --threshold {marks['suggested']:g}."


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"
