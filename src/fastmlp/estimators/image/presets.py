"""The presets. Each has a dense recipe, and convolutional ones for easy, middling and hard pictures."""

from dataclasses import replace
from typing import NamedTuple

from fastmlp.estimators.image.recipe import ImageRecipe


class ImagePreset(NamedTuple):
    dense: ImageRecipe
    convolutional: tuple[ImageRecipe, ...] = ()  # their epochs are for USUAL_PICTURES
    pilot_passes: int = 8000  # pictures that the trial of the difficulty goes through


USUAL_PICTURES = 60_000
CONVOLUTIONAL = ImageRecipe(
    hidden=(),
    conv=(16, 32, 64),
    rate=6e-3,
    batch_size=128,
    epochs=1,
    weight_decay=0.3,
    schedule="triangle",
    distortion="auto",
    shift=1 / 28,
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

FAST = replace(CONVOLUTIONAL, precision="float32")  # bfloat16 gains less here than its first compilation costs
BEST = replace(CONVOLUTIONAL, depth=2, weight_decay=0.1, distortion_gain=1.3)

PRESETS = {
    "classic": ImagePreset(CLASSIC),
    "fast": ImagePreset(
        ImageRecipe((192,), 1e-2, 256, 3, precision="float32", min_steps=600, calibrated=True),
        (
            replace(FAST, conv=(16, 16, 64), hidden=(128,), batch_size=96, smoothing=0.2, weight_decay=0.1),
            replace(FAST, conv=(16, 16, 64), hidden=(128,), epochs=2, smoothing=0.02, weight_decay=0.1),
            replace(FAST, depth=2, epochs=3, shift=1 / 16),
        ),
        pilot_passes=3000,
    ),
    "default": ImagePreset(
        DENSE,
        (
            replace(CONVOLUTIONAL, conv=(16, 32, 64, 64), epochs=4, smoothing=0.2),
            replace(CONVOLUTIONAL, depth=2, epochs=11, smoothing=0.05, weight_decay=0.2),
            replace(CONVOLUTIONAL, conv=(32, 64, 128), depth=2, epochs=14, shift=1 / 16, weight_decay=0.2),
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
            replace(BEST, conv=(32, 64, 128), epochs=44, smoothing=0.2),
            replace(BEST, conv=(48, 96, 192), epochs=40, shift=1 / 14, cutout=0.3),
            replace(BEST, conv=(64, 128, 256), epochs=32, shift=1 / 10, cutout=0.25),
        ),
    ),
}
