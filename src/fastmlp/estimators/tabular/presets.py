"""The recipes for tables. No one network suits every table, so several kinds are tried and blended."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

from fastmlp.features.bins import Binning
from fastmlp.training import Checkpoint, Recipe
from fastmlp.training.facts import plain, restored

MAX_HELD_OUT = 25_000  # rows of one fold
WORK_FOR_A_ROW = 3e6  # multiply-adds in a usual network's whole training


@dataclass(frozen=True)
class TableRecipe(Recipe):
    binnings: tuple[Binning, ...] = ()
    max_bins: int = 600
    keeps_best: bool = True  # the weights that scored best on the held-out fold, rather than the last
    exact_batch: bool = False  # whether the batch size is kept whatever the number of rows
    retries: int = 2  # at a lower rate, if a network diverges
    log_link: bool = False  # for a positive target: an exponential output and the Poisson loss
    log_target: bool = False  # it learns the logarithm, and is tried only where the target spans orders of magnitude
    reads_levels: bool = True  # if not, it has only their statistics, and is tried only where there are any


class Preset(NamedTuple):
    """Every recipe is tried on the first folds; at most `finalists` of them are trained on the others."""

    recipes: tuple[TableRecipe, ...]
    folds: int
    trained_folds: int  # the rest are only ever learned from
    finalists: int
    validation_rows: int  # after which the finalists are chosen
    max_work: float  # multiply-adds for one network
    supervised: bool = False  # whether the encoder learns from the target. It did not in checkpoints of format 1.

    @property
    def is_linear(self) -> bool:
        """With no hidden layer there is one best answer, which is solved for."""
        return self.supervised and not any(len(recipe.hidden) for recipe in self.recipes)

    def fold_count(self, rows: int) -> int:
        return min(rows, max(self.folds, rows // MAX_HELD_OUT))

    def work(self, rows: int) -> float:
        """Roughly, of all its networks."""
        networks = len(self.recipes) + self.finalists * (self.trained_folds - 1)
        return networks * min(self.max_work, rows * WORK_FOR_A_ROW)

    def overridden_by(self, parameters: Mapping[str, Any]) -> "Preset":
        """What the user has set holds exactly, for every recipe."""
        chosen = self.recipes[0].overrides_in(parameters)
        exact: dict[str, Any] = {"exact_batch": "batch_size" in chosen}
        if "epochs" in chosen:
            exact["min_steps"] = 0
        if "rate" in chosen:
            exact["retries"] = 0
        recipes = tuple(replace(recipe.overridden_by(parameters), **exact) for recipe in self.recipes)
        preset = self._replace(recipes=recipes, max_work=math.inf if "epochs" in chosen else self.max_work)
        return preset._replace(recipes=(LINEAR,), finalists=1) if preset.is_linear else preset

    def as_begun(self, checkpoint: Checkpoint) -> "Preset":
        """The preset with which the checkpoint's run began, as a later release may have another."""
        count, *numbers = restored(checkpoint.remember("preset", lambda: plain([len(self.recipes), *self[1:]])))
        slots = zip(range(count), cycle(self.recipes))
        begun = [recipe.as_begun(checkpoint.part(f"member {number}")) for number, recipe in slots]
        recipes = [replace(each, binnings=tuple(map(Binning._make, each.binnings))) for each in begun]
        return Preset(tuple(recipes), *numbers)


def recipe(hidden: tuple[int, ...], epochs: int, steps: int, rate: float, **options: Any) -> TableRecipe:
    return TableRecipe(hidden, rate, 128, epochs, min_steps=steps, **options)


def bins(most: int, *binnings: Binning) -> dict[str, Any]:
    return {"binnings": binnings, "max_bins": most}


ramps = partial(Binning, "ramps")
hats = partial(Binning, "hats")

LINEAR = recipe((), 1, 0, 0.01)
# Smooth functions of many columns.
SMOOTH = recipe((128, 128, 128), 32, 1500, 0.01, activation="silu", weight_decay=0.02, dropout=0.05)
SMOOTH_SHORT = recipe((128, 128, 128), 24, 700, 0.02, activation="silu", dropout=0.03)
SMOOTH_WIDE = recipe((256, 256, 256), 64, 1500, 0.01, activation="silu", weight_decay=0.02, dropout=0.15)
FEW_RAMPS = recipe(
    (128, 128, 128), 24, 900, 0.015, activation="silu", weight_decay=0.1, dropout=0.05, **bins(100, ramps(6, 1.5, 0.7))
)
# Targets with little noise.
LOW_NOISE = recipe((64, 64), 16, 4000, 0.015, activation="silu", log_link=True, **bins(400, ramps(16, ties=0.5)))
LOW_NOISE_LONG = replace(LOW_NOISE, epochs=32, min_steps=12_000, max_bins=200)
# Targets that span orders of magnitude.
LOGARITHMIC = replace(LOW_NOISE, log_target=True, min_steps=2000, binnings=(ramps(32, ties=0.5),))
# Steps and bends, where trees do well. A narrow first layer keeps many bins cheap.
RAMPS = recipe((32, 128, 128), 24, 1000, 0.01, weight_decay=0.2, dropout=0.02, **bins(400, ramps(48, 2, 0.7)))
RAMPS_DEEP = recipe((48, 256, 256), 64, 2000, 0.006, weight_decay=0.2, dropout=0.1, **bins(600, ramps(64, 2.5, 0.7)))
RAMPS_FINE = recipe((64, 128, 64), 24, 1000, 0.01, weight_decay=0.2, dropout=0.1, **bins(800, ramps(96, 2.5, 0.7)))
HATS = recipe((64, 64), 24, 1000, 0.01, dropout=0.1, **bins(900, hats(4), hats(16, 0.7), hats(64, 0.5)))
# Noisy targets.
HIGH_NOISE = recipe(
    (64, 64),
    4,
    300,
    0.01,
    weight_decay=0.5,
    dropout=0.15,
    log_link=True,
    **bins(2400, ramps(32, 1.5, 0.5), Binning("values", 128)),
)
DAMPED = recipe(
    (128, 128),
    24,
    300,
    0.02,
    activation="silu",
    weight_decay=0.3,
    dropout=0.2,
    log_link=True,
    **bins(300, ramps(6, 1.5, 0.7)),
)
# Many rare levels, whose own inputs would let a network learn the rows by heart.
STATISTICS = replace(DAMPED, epochs=5, binnings=(), reads_levels=False)
# Poor alone, but like nearest neighbours they add to a blend.
OVERFITTED = recipe(
    (192, 64), 16, 1000, 0.008, weight_decay=0.02, dropout=0.2, keeps_best=False, **bins(200, ramps(16, 3))
)
OVERFITTED_LONG = replace(
    OVERFITTED, epochs=32, min_steps=1500, dropout=0.3, binnings=(ramps(16, 2), hats(64, 0.7)), max_bins=700
)

QUICK = replace(RAMPS, epochs=16, min_steps=800), replace(SMOOTH_SHORT, hidden=(96, 96, 96), epochs=18), HIGH_NOISE
USUAL = SMOOTH, SMOOTH_SHORT, LOW_NOISE, RAMPS, HATS, HIGH_NOISE, OVERFITTED, DAMPED
SLOW = SMOOTH_WIDE, RAMPS_DEEP, LOW_NOISE_LONG, FEW_RAMPS, RAMPS_FINE, OVERFITTED_LONG
SPECIAL = LOGARITHMIC, STATISTICS
PRESETS = {
    "fast": Preset((*QUICK, *SPECIAL), 5, 2, finalists=2, validation_rows=500, max_work=3e10, supervised=True),
    "default": Preset((*USUAL, *SPECIAL), 5, 5, finalists=3, validation_rows=500, max_work=2e11, supervised=True),
    "best": Preset(
        (*SLOW, *USUAL, *SPECIAL), 10, 10, finalists=7, validation_rows=2000, max_work=1e12, supervised=True
    ),
}
