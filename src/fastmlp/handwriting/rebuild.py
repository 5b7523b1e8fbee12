"""Train the shipped reader: python -m fastmlp.handwriting.rebuild [MNIST_FOLDER]"""

import sys
from typing import Any

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.pictures import PictureSet
from fastmlp.formulas.augmentation import Augmentation
from fastmlp.formulas.optimizers import AdamW
from fastmlp.handwriting.lessons.composing import ComposedLines, compose
from fastmlp.handwriting.lessons.glyphs import Glyphs
from fastmlp.handwriting.models import SHIPPED_READER, reader_of
from fastmlp.handwriting.strips import HEIGHT, SYMBOLS
from fastmlp.layers import Conv
from fastmlp.model import save
from fastmlp.network import Network
from fastmlp.training.train import train

LINES = 400_000
VARIANTS = 400
EPOCHS = 3
PLACED_LINES = 40_000
DRILLED_LINES = 40_000
OPTIONS: dict[str, Any] = {"batch_size": 32, "precision": "auto", "threads": 1}
LAYERS = (
    Conv(16, pool=2, normalize=True),
    Conv(32, pool=2, normalize=True),
    Conv(64, normalize=True),
    Conv(96, pool=(2, 1), normalize=True),
    Conv(160, (4, 3), ("valid", "same"), normalize=True),
    Conv(128, (1, 5), normalize=True),
    Conv(128, (1, 3), normalize=True),
    Conv(len(SYMBOLS) + 1, 1),
)


def rebuild(source: str = "mnist") -> None:
    mnist = PictureSet(source).read_labelled("train")
    rng = np.random.default_rng(0)
    net = trained(compose(rng, Glyphs(rng, VARIANTS, *mnist), LINES), EPOCHS)
    drill(net, *mnist)
    save(reader_of(net), SHIPPED_READER)


def trained(lines: ComposedLines, epochs: int) -> Network:
    """It first learns to name each symbol at its centre. The CTC loss alone would start slowly, and answer anywhere."""
    sizes: list[Any] = [(HEIGHT, lines.strips.shape[2], 1), *LAYERS]
    placing = Network(sizes, loss="cross_entropy", input_scale=1 / 255, seed=0)
    first = slice(PLACED_LINES)
    optimizer = AdamW(3e-3, beta2=0.98, weight_decay=0.05)
    options: dict[str, Any] = OPTIONS | {"optimizer": optimizer}
    train(placing, lines.strips[first], lines.columns[first], epochs=1, **options)
    net = Network(sizes, loss="ctc", input_scale=1 / 255, seed=0)
    net.variables = placing.variables
    shifts = Augmentation(shift=1)
    train(
        net, lines.strips, lines.labels, epochs=epochs, schedule=lambda done: 1 - done, augmentation=shifts, **options
    )
    return net


def drill(net: Network, pictures: Array, labels: Array) -> None:
    """A short, gentle run on new lines, with more of the shapes that are easily confused."""
    rng = np.random.default_rng(1)
    glyphs = Glyphs(rng, VARIANTS, pictures, labels)
    glyphs.add_drills(rng, 2 * VARIANTS)
    lines = compose(rng, glyphs, DRILLED_LINES)
    optimizer = AdamW(3e-4, beta2=0.98, weight_decay=0.05)
    train(net, lines.strips, lines.labels, optimizer=optimizer, epochs=1, schedule="one_cycle", seed=1, **OPTIONS)


if __name__ == "__main__":
    rebuild(*sys.argv[1:2])
