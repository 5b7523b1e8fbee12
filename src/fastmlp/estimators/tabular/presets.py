"""The recipes for tables. No one network suits every table, so several kinds compete and are blended."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from typing import NamedTuple

from fastmlp.estimators.conventions import plain, restored
from fastmlp.estimators.recipes import Recipe
from fastmlp.features.bins import Binning
from fastmlp.training.checkpoints import Checkpoint


@dataclass(frozen=True)
class Member(Recipe):
    binnings: tuple[Binning, ...] = ()
    most_bins: int = 600
    keeps_best: bool = True  # the weights that scored best on the held-out fold, rather than the last
    exact_batch: bool = False  # whether the batch size is kept whatever the number of rows
    retries: int = 2  # at a lower rate, if a network diverges
    log_link: bool = False  # for a positive target: an exponential output and the Poisson loss


class Preset(NamedTuple):
    """Every member is tried on the first folds; at most `finalists` of them are trained on the others."""

    members: tuple[Member, ...]
    folds: int
    trained_folds: int  # the rest are only ever learned from
    finalists: int
    judges: int  # held-out rows, after which the finalists are chosen
    most_work: float  # multiply-adds for one network

    def as_begun(self, checkpoint: Checkpoint) -> "Preset":
        """The preset with which the checkpoint's run began, as a later release may have another."""
        count, *numbers = restored(checkpoint.remember("preset", lambda: plain([len(self.members), *self[1:]])))
        slots = zip(range(count), cycle(self.members))
        begun = (each.as_begun(checkpoint.part(f"member {number}")) for number, each in slots)
        return Preset(
            tuple(replace(each, binnings=tuple(map(Binning._make, each.binnings))) for each in begun), *numbers
        )


def member(hidden: tuple[int, ...], epochs: int, steps: int, rate: float, **options: object) -> Member:
    return Member(hidden, rate, 128, epochs, fewest_steps=steps, **options)  # type: ignore[arg-type]


def bins(most: int, *binnings: Binning) -> dict[str, object]:
    return {"binnings": binnings, "most_bins": most}


RAMPS, HATS = partial(Binning, "ramps"), partial(Binning, "hats")

# Smooth functions of many columns.
SMOOTH = member((128, 128, 128), 32, 1500, 0.01, activation="silu", weight_decay=0.02, dropout=0.05)
BRISK = member((128, 128, 128), 24, 700, 0.02, activation="silu", dropout=0.03)
WIDE = member((256, 256, 256), 64, 1500, 0.01, activation="silu", weight_decay=0.02, dropout=0.15)
GENTLE = member(
    (128, 128, 128), 24, 900, 0.015, activation="silu", weight_decay=0.1, dropout=0.05, **bins(100, RAMPS(6, 1.5, 0.7))
)
# Targets with little noise.
EXACT = member((64, 64), 16, 4000, 0.015, activation="silu", log_link=True, **bins(400, RAMPS(16, ties=0.5)))
PATIENT = replace(EXACT, epochs=32, fewest_steps=12_000, most_bins=200)
# Steps and bends, where trees do well. A narrow first layer keeps many bins cheap.
BINNED = member((32, 128, 128), 24, 1000, 0.01, weight_decay=0.2, dropout=0.02, **bins(400, RAMPS(48, 2, 0.7)))
DEEP = member((48, 256, 256), 64, 2000, 0.006, weight_decay=0.2, dropout=0.1, **bins(600, RAMPS(64, 2.5, 0.7)))
FINE = member((64, 128, 64), 24, 1000, 0.01, weight_decay=0.2, dropout=0.1, **bins(800, RAMPS(96, 2.5, 0.7)))
LOCAL = member((64, 64), 24, 1000, 0.01, dropout=0.1, **bins(900, HATS(4), HATS(16, 0.7), HATS(64, 0.5)))
# Noisy targets.
BRIEF = member(
    (64, 64),
    4,
    300,
    0.01,
    weight_decay=0.5,
    dropout=0.15,
    log_link=True,
    **bins(2400, RAMPS(32, 1.5, 0.5), Binning("values", 128)),
)
# Poor alone, but like nearest neighbours they add to a blend.
MEMORISING = member(
    (192, 64), 16, 1000, 0.008, weight_decay=0.02, dropout=0.2, keeps_best=False, **bins(200, RAMPS(16, 3))
)
ROTE = replace(
    MEMORISING, epochs=32, fewest_steps=1500, dropout=0.3, binnings=(RAMPS(16, 2), HATS(64, 0.7)), most_bins=700
)

SHORT = replace(BINNED, epochs=16, fewest_steps=800), replace(BRISK, hidden=(96, 96, 96), epochs=18)
USUAL = SMOOTH, BRISK, EXACT, BINNED, LOCAL, BRIEF, MEMORISING
PRESETS = {
    "fast": Preset((*SHORT, BRIEF), folds=5, trained_folds=2, finalists=2, judges=500, most_work=3e10),
    "default": Preset(USUAL, folds=5, trained_folds=5, finalists=3, judges=500, most_work=2e11),
    "best": Preset((WIDE, DEEP, PATIENT, GENTLE, FINE, ROTE, *USUAL), 10, 10, finalists=7, judges=2000, most_work=1e12),
}
