"""The recipes for tables. No one network suits every table, so several kinds compete and are blended."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from fastmlp.estimators.recipes import Recipe
from fastmlp.features.bins import Binning


@dataclass(frozen=True)
class Member(Recipe):
    binnings: tuple[Binning, ...] = ()
    most_bins: int = 600
    keeps_best: bool = True  # the weights that scored best on the held-out fold, rather than the last
    exact_batch: bool = False  # whether the batch size is kept whatever the number of rows
    log_link: bool = False  # for a positive target: an exponential output and the Poisson loss


class Preset(NamedTuple):
    """Every member is tried on the first folds; at most `finalists` of them are trained on the others."""

    members: tuple[Member, ...]
    folds: int
    trained_folds: int  # the rest are only ever learned from
    finalists: int
    most_work: float  # multiply-adds for one network


def member(hidden: tuple[int, ...], epochs: int, steps: int, rate: float, **options: object) -> Member:
    return Member(hidden, rate, 128, epochs, fewest_steps=steps, **options)  # type: ignore[arg-type]


RAMPS = (Binning("ramps", 32),)
HATS = (Binning("hats", 4), Binning("hats", 16, 0.7), Binning("hats", 64, 0.5))

SMOOTH = member((128, 128, 128), 32, 1500, 0.01, activation="silu", weight_decay=0.02, dropout=0.05)
PRECISE = member(
    (64, 64), 48, 4000, 0.01, activation="silu", weight_decay=0.1, dropout=0.05, log_link=True,
    binnings=(Binning("ramps", 16, ties=0.5),), most_bins=400,
)  # fmt: skip
BRIEF = member(
    (64, 64), 6, 200, 0.01, weight_decay=0.2, dropout=0.1,
    binnings=(Binning("ramps", 32, ties=0.3), Binning("values", 128, 0.5)), most_bins=2400,
)  # fmt: skip
BINNED = member((128, 128, 128), 32, 1500, 0.01, dropout=0.1, binnings=RAMPS)
LOCAL = member((128, 64), 32, 1500, 0.01, dropout=0.1, binnings=HATS, most_bins=900)
CALM = member((128, 128), 12, 400, 0.005, weight_decay=0.5, dropout=0.25, binnings=(Binning("ramps", 16, ties=0.5),))
MEMORISING = member(
    (256, 128), 40, 1500, 0.003, weight_decay=0.02, dropout=0.3, keeps_best=False,
    binnings=(Binning("ramps", 16, 2.0),), most_bins=300,
)  # fmt: skip
FINE = member(
    (128, 64),
    40,
    1500,
    0.005,
    weight_decay=0.1,
    dropout=0.15,
    binnings=(Binning("ramps", 128, 2.0, 0.7),),
    most_bins=800,
)
WIDE = member((256, 256), 48, 1500, 0.005, dropout=0.25)
GENTLE = replace(BINNED, activation="silu")

PRESETS = {
    "fast": Preset(
        (
            replace(PRECISE, epochs=24, fewest_steps=2500),
            BRIEF,
            replace(SMOOTH, hidden=(96, 96), epochs=20, fewest_steps=600),
        ),
        5,
        3,
        2,
        3e10,
    ),
    "default": Preset((SMOOTH, PRECISE, BRIEF, BINNED, LOCAL, CALM, MEMORISING), 5, 5, 4, 2e11),
    "best": Preset((SMOOTH, PRECISE, BRIEF, BINNED, LOCAL, CALM, MEMORISING, FINE, WIDE, GENTLE), 10, 10, 7, 1e12),
}
