"""The presets. Each has a dense recipe, and convolutional ones for easy, middling and hard pictures."""

from dataclasses import replace
from typing import NamedTuple

from fastmlp.estimators.image.recipe import ImageRecipe


class ImagePreset(NamedTuple):
    dense: ImageRecipe
    convolutional: tuple[ImageRecipe, ...] = ()  # their epochs are for USUAL_PICTURES
    pilot_passes: int = 8000  # pictures that the trial of the difficulty goes through


USUAL_PICTURES = 55_000
CONVOLUTIONAL = ImageRecipe(
    hidden=(),
    conv=(16, 32, 64),
    rate=6e-3,
    batch_size=128,
    epochs=1,
    weight_decay=0.1,
    schedule="triangle",
    distortion="auto",
    shift=1 / 16,
    smoothing=0.1,
    min_steps=300,
    calibrated=True,
)
DENSE = ImageRecipe((384, 256, 256), 3e-3, 256, 36, distortion="auto", min_steps=3000, calibrated=True)
CLASSIC = ImageRecipe(
    hidden=(16, 16),
    rate=3.0,
    batch_size=24,
    epochs=16,
    activation="sigmoid",
    loss="quadratic",
    optimizer="sgd",
    schedule="cosine",
    min_steps=30_000,
)

PRESETS = {
    "classic": ImagePreset(CLASSIC),
    "fast": ImagePreset(
        # On so short a run, bfloat16 gains less than its first compilation costs.
        ImageRecipe((192,), 1e-2, 256, 3, precision="float32", min_steps=600, calibrated=True),
        (
            replace(CONVOLUTIONAL, precision="float32"),
            replace(CONVOLUTIONAL, precision="float32", epochs=2),
            replace(CONVOLUTIONAL, precision="float32", epochs=3, depth=2),
        ),
        pilot_passes=3000,
    ),
    "default": ImagePreset(
        DENSE,
        (
            replace(CONVOLUTIONAL, hidden=(128,), epochs=6),
            replace(CONVOLUTIONAL, depth=2, epochs=12, shift=1 / 28, weight_decay=0.2),
            replace(CONVOLUTIONAL, conv=(32, 64, 128), depth=2, epochs=7, weight_decay=0.2),
        ),
    ),
    "best": ImagePreset(
        replace(
            DENSE,
            hidden=(768, 512, 512),
            rate=2e-3,
            epochs=320,
            activation="silu",
            distortion_gain=1.3,
            min_steps=12_000,
        ),
        (
            replace(CONVOLUTIONAL, conv=(32, 64, 128), depth=2, epochs=30),
            replace(CONVOLUTIONAL, conv=(48, 96, 192), depth=2, epochs=30, cutout=0.3),
            replace(CONVOLUTIONAL, conv=(64, 128, 256), depth=2, epochs=22, shift=1 / 10, cutout=0.25),
        ),
    ),
}
