"""The presets, and how one becomes a recipe for the pictures at hand."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fastmlp.core import checks
from fastmlp.estimators.image.recipe import ImageRecipe
from fastmlp.estimators.image.training_pictures import TrainingPictures
from fastmlp.estimators.image.trials import Resources, choose_strength
from fastmlp.training.options import checked_time_limit, steady

PRESETS = {
    "classic": ImageRecipe(
        (16, 16), 3.0, 24, 16, activation="sigmoid", loss="quadratic", optimizer="sgd", schedule="cosine",
        min_steps=30_000,
    ),
    # On so short a run, bfloat16 gains less than its first compilation costs.
    "fast": ImageRecipe((192,), 1e-2, 256, 3, precision="float32", min_steps=600),
    "default": ImageRecipe((384, 256, 256), 3e-3, 256, 36, distortion="auto", min_steps=3000),
    "best": ImageRecipe(
        (768, 512, 512), 2e-3, 256, 320, activation="silu", distortion="auto", distortion_gain=1.3, min_steps=12_000,
    ),
}  # fmt: skip


class RecipeChooser:
    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self.preset = checks.choose("preset", parameters["preset"], PRESETS)
        self.time_limit = checked_time_limit(parameters["time_limit"])
        self.overrides = self.preset.overrides_in(parameters)
        recipe = self.preset.overridden_by(self.overrides)
        recipe.training_options()  # a mistake should not wait for the trials
        if isinstance(recipe.distortion, str):
            checks.choose("distortion", recipe.distortion, {"auto": None})
        else:
            steady(recipe.distortion)

    def recipe_for(self, pictures: TrainingPictures, seed: int, resources: Resources) -> ImageRecipe:
        recipe = self.preset.for_rows(len(pictures)).overridden_by(self.overrides)
        if isinstance(recipe.distortion, str):
            return replace(recipe, distortion=recipe.distortion_gain * choose_strength(pictures, seed, resources))
        return recipe
