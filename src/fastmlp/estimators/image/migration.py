"""Carry on from a checkpoint of format 1."""

from dataclasses import replace

from fastmlp.estimators.image.recipe import ImageRecipe
from fastmlp.estimators.image.training_pictures import TrainingPictures
from fastmlp.training import Checkpoint

BRIGHT_FROM = 0.6
SAMPLED = 200


def as_in_format_1(
    pictures: TrainingPictures, recipe: ImageRecipe, kept: Checkpoint
) -> tuple[TrainingPictures, ImageRecipe]:
    """Such a run kept its distortion apart from its recipe, and inverted any set that was mostly bright."""
    if isinstance(recipe.distortion, str):
        recipe = replace(recipe, distortion=recipe.distortion_gain * kept.remember("distortion", lambda: 0.0))
    spec = pictures.spec
    original = spec.encode(pictures.rows)  # inverting twice undoes it
    bright = pictures.call(float, (original[:: len(pictures) // SAMPLED + 1] > BRIGHT_FROM * spec.high).mean())
    was_inverted = bool(bright > 0.5 and spec.black == 0)
    if was_inverted == spec.inverted:
        return pictures, recipe
    spec = replace(spec, background=None, light_background=was_inverted, colour=False)
    return replace(pictures, spec=spec, rows=spec.encode(original)), recipe
