"""From a preset and the user's settings to the recipe for the pictures at hand."""

import math
from bisect import bisect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fastmlp.core import checks
from fastmlp.estimators.image.presets import CONVOLUTIONAL, PRESETS, USUAL_PICTURES
from fastmlp.estimators.image.recipe import ImageRecipe
from fastmlp.estimators.image.training_pictures import OUTPUT_ACTIVATIONS
from fastmlp.estimators.image.trials import MIN_PICTURES, Outcome, Trials, held_out_count
from fastmlp.network import Network
from fastmlp.training.options import checked_time_limit, steady

MIN_CONVOLVED_PIXELS = 64
HARDER_FROM = (0.13, 0.4)  # the pilot's relative error, between easy, middling and hard pictures
EPOCHS_POWER = 0.55  # a set a tenth the size gets 3.5 times the epochs
MAX_EPOCHS_GAIN = 10
MAX_SHIFT = 1 / 8
MIN_WARPED_EPOCHS = 12
MIN_CHANGED_EPOCHS = 4  # a shorter run hardly sees a picture again, and gains nothing from changing it

CONV_TRIAL = replace(CONVOLUTIONAL, conv=(16, 16, 32), batch_size=32, distortion=0.0, shift=0.0, precision="float32")
DENSE_TRIAL = ImageRecipe((128, 64), rate=6e-3, batch_size=128, epochs=1, precision="float32")
MIN_PASSES = 2000
MAX_PASSES = 64_000
MAX_TRIAL_PICTURES = 4000
TRIAL_EPOCHS = 8
MAX_TRIAL_EPOCHS = 30
TRIAL_SHIFT = 1 / 16
TRIAL_SHARE = 0.012  # of the work of the run that a trial prepares
DENSE_STRENGTHS = (0.0, 0.3, 0.6, 1.0)
CONV_STRENGTH = 0.7

# To fit the size of a network to a time limit. The clock itself ends the run, so a rough figure will do.
WORK_PER_SECOND = 4e10  # forward multiply-adds that one thread trains on


class RecipeChooser:
    """It checks the settings as it is made, so that a mistake does not wait for the trials."""

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self.preset = checks.choose("preset", parameters["preset"], PRESETS)
        self.time_limit = checked_time_limit(parameters["time_limit"])
        self.overrides = self.preset.dense.overrides_in(parameters)
        if "conv" in self.overrides:
            self.overrides |= {"conv": _checked_widths(self.overrides["conv"]), "depth": 1}
        if self.overrides.get("mirror", False) not in (True, False):
            raise ValueError(f"mirror must be True, False or None, not {self.overrides['mirror']!r}")
        recipe = self.preset.dense.overridden_by(self.overrides)
        recipe.training_options()
        checks.whole_number("batch_size", recipe.batch_size)
        checks.choose("loss", recipe.loss, OUTPUT_ACTIVATIONS)
        Network([1, *recipe.hidden, 1], recipe.activation, init="zeros")
        if isinstance(recipe.distortion, str):
            checks.choose("distortion", recipe.distortion, {"auto": None})
        else:
            steady(recipe.distortion)

    @staticmethod
    def sample_size(classes: int) -> int:
        """How many pictures the trials can use."""
        return 2 * held_out_count(classes) + MAX_TRIAL_PICTURES

    def recipe(self, trials: Trials, count: int) -> ImageRecipe:
        """For `count` pictures, of which the trials hold a sample."""
        recipe = self._convolutional(trials, count) or self.preset.dense.for_rows(count)
        recipe = recipe.overridden_by(self.overrides)
        plain = replace(recipe, distortion=0.0, shift=0.0, cutout=0.0)
        if not isinstance(recipe.distortion, str):
            return replace(plain, distortion=recipe.distortion)
        is_short = bool(recipe.conv) and recipe.epochs < MIN_CHANGED_EPOCHS and "distortion" not in self.overrides
        if is_short or count < MIN_PICTURES:
            return plain
        if recipe.conv:
            return self._with_changes_for_filters(trials, recipe, count)
        return self._with_changes_for_dense(trials, recipe)

    def _convolutional(self, trials: Trials, count: int) -> ImageRecipe | None:
        """None where the network is to be dense: by the settings, or because a dense one does better."""
        is_asked_for = bool(self.overrides.get("conv"))
        is_tiny = math.prod(trials.pictures.spec.shape[:2]) < MIN_CONVOLVED_PIXELS
        is_ruled_out = "conv" in self.overrides or "hidden" in self.overrides or is_tiny
        if not self.preset.convolutional or (is_ruled_out and not is_asked_for):
            return None
        difficulty = 1
        if count >= MIN_PICTURES:
            pilots = [CONV_TRIAL] if is_asked_for else [CONV_TRIAL, replace(DENSE_TRIAL, batch_size=32, rate=3e-3)]
            conv, *dense = self._outcomes(trials, pilots, self.preset.pilot_passes)
            if dense and conv.is_far_behind(dense[0]):
                return None
            difficulty = bisect(HARDER_FROM, conv.relative_error)
        recipe = self._sized(trials, difficulty, count)
        return replace(recipe, hidden=()) if is_asked_for else recipe

    def _sized(self, trials: Trials, difficulty: int, count: int) -> ImageRecipe:
        """Under a time limit, the largest of the presets' networks that gets half of its usual epochs."""
        if self.time_limit is None:
            return _for_count(self.preset.convolutional[difficulty], count)
        ladder = [_for_count(each.convolutional[difficulty], count) for each in PRESETS.values() if each.convolutional]
        work = self.time_limit * WORK_PER_SECOND * trials.threads
        epochs = [math.ceil(work / (count * trials.pictures.work(recipe))) for recipe in ladder]
        rung = max((rung for rung, recipe in enumerate(ladder) if 2 * epochs[rung] > recipe.epochs), default=0)
        return replace(ladder[rung], epochs=epochs[rung])

    def _with_changes_for_filters(self, trials: Trials, recipe: ImageRecipe, count: int) -> ImageRecipe:
        """Shifts suit any picture whose parts may move. Only strokes on a plain background may also be warped."""
        share = TRIAL_SHARE * trials.pictures.work(recipe) / trials.pictures.work(CONV_TRIAL)
        # In whole pilots, so that the pilot itself can serve a short run.
        pilots = max(1, int(min(share * recipe.epochs * count, MAX_PASSES) / self.preset.pilot_passes))
        passes = pilots * self.preset.pilot_passes
        shifted = replace(CONV_TRIAL, shift=TRIAL_SHIFT)
        candidates = [CONV_TRIAL, shifted]
        if trials.pictures.spec.background is not None and recipe.epochs >= MIN_WARPED_EPOCHS:
            candidates.append(replace(CONV_TRIAL, distortion=CONV_STRENGTH))
        # The mirror's trial most likely builds on the shifts', so it can run beside the others.
        early = [] if "mirror" in self.overrides else [replace(shifted, mirror=True)]
        plain, moved, *warped = self._outcomes(trials, candidates + early, passes)[: len(candidates)]
        may_move = not moved.is_far_behind(plain)
        recipe = replace(recipe, mirror=self._mirror(trials, shifted if may_move else CONV_TRIAL, passes))
        strength = recipe.distortion_gain * CONV_STRENGTH if warped and _suits_warps(warped[0], plain, moved) else 0.0
        recipe = replace(recipe, distortion=strength)
        return recipe if may_move else replace(recipe, shift=0.0, cutout=0.0)

    def _with_changes_for_dense(self, trials: Trials, recipe: ImageRecipe) -> ImageRecipe:
        candidates = [replace(DENSE_TRIAL, distortion=strength) for strength in DENSE_STRENGTHS]
        outcomes = self._outcomes(trials, candidates, MAX_PASSES)
        best = min(range(len(candidates)), key=lambda index: outcomes[index].loss)
        best = best if outcomes[best].beats(outcomes[best].guessing) else 0
        mirror = self._mirror(trials, candidates[best], MAX_PASSES)
        return replace(recipe, mirror=mirror, distortion=recipe.distortion_gain * DENSE_STRENGTHS[best])

    def _mirror(self, trials: Trials, trial: ImageRecipe, passes: int) -> bool:
        """A trial that learned nothing cannot show that left and right do not matter, and a doubt counts against."""
        if "mirror" in self.overrides:
            return bool(self.overrides["mirror"])
        plain, mirrored = self._outcomes(trials, [trial, replace(trial, mirror=True)], passes)
        does_harm = mirrored.is_far_behind(plain, standard_errors=1) or mirrored.merges_classes(plain)
        return mirrored.beats(mirrored.guessing) and not does_harm

    def _outcomes(self, trials: Trials, recipes: list[ImageRecipe], passes: int) -> list[Outcome]:
        """Of trials that go through about `passes` pictures, counting repeats."""
        if self.time_limit is not None:
            work = TRIAL_SHARE * self.time_limit * WORK_PER_SECOND / len(trials.orders)
            passes = min(passes, max(MIN_PASSES, int(work / trials.pictures.work(recipes[0]))))
        wanted = max(passes // TRIAL_EPOCHS, held_out_count(len(trials.pictures.classes)) // 2)
        learned = min(wanted, passes, MAX_TRIAL_PICTURES, trials.learnable)
        epochs = min(round(passes / learned), MAX_TRIAL_EPOCHS)
        return trials.run([replace(recipe.for_rows(learned), epochs=epochs) for recipe in recipes], learned)


def _suits_warps(warped: Outcome, plain: Outcome, moved: Outcome) -> bool:
    """On easy pictures, such as digits, a short trial has too few errors left to show the gain."""
    if warped.is_far_behind(plain):
        return False
    return warped.relative_error < HARDER_FROM[0] / 2 or (warped.beats(moved) and warped.beats(plain))


def _for_count(recipe: ImageRecipe, count: int) -> ImageRecipe:
    """Fewer pictures get more epochs, and more to keep the network from learning them by heart."""
    gain = min((USUAL_PICTURES / count) ** EPOCHS_POWER, MAX_EPOCHS_GAIN)
    epochs = max(1, round(recipe.epochs * gain))
    shift = min(recipe.shift * gain**0.25, MAX_SHIFT)
    return replace(recipe, epochs=epochs, shift=shift, weight_decay=recipe.weight_decay * gain**0.7).for_rows(count)


def _checked_widths(conv: Any) -> tuple[int, ...]:
    widths = conv if hasattr(conv, "__len__") and not isinstance(conv, str) else [conv]
    return tuple(checks.whole_number("each number of filters in conv", width) for width in widths)
