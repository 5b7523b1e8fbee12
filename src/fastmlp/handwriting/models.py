"""The models that reading takes: a reader of lines, or a classifier of single digits."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TypeAlias

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.handwriting.normalising import normalise
from fastmlp.handwriting.strips import HEIGHT, SYMBOLS
from fastmlp.model import LineInputs, Member, Model, ModelSource, Symbols, load_model, model_of
from fastmlp.network import Network

SHIPPED_READER = Path(__file__).with_name("reader.safetensors")
ReaderSource: TypeAlias = ModelSource | str | os.PathLike[str] | None


def open_reader(source: ReaderSource = None) -> Model:
    """A model that `read` can use. Open it once to read many pictures with it.

    Parameters
    ----------
    source : a reader of lines, a classifier of pictures, or the path of either. None is the shipped reader.

    Returns
    -------
    The `Model`. One of any other kind raises a `ValueError`.

    Examples
    --------
    >>> open_reader().head.symbols
    '0123456789.,-+/:=?'
    """
    if source is None:
        return _shipped_reader()
    model = load_model(source) if isinstance(source, str | os.PathLike) else model_of(source)
    if model.pixels is None and model.sequence is None:
        raise ValueError(f"reading needs a model trained on pictures, not a {model.kind}")
    return model


@cache
def _shipped_reader() -> Model:
    return load_model(SHIPPED_READER)


def reader_of(net: Network) -> Model:
    return Model(LineInputs(HEIGHT), [Member([net])], Symbols(SYMBOLS))


def classified(inks: Sequence[Array], turn: float, classifier: Model) -> list[tuple[str, float]]:
    """Each digit's label and its probability. `turn` is in degrees, anticlockwise, and sets the digits upright."""
    assert classifier.pixels is not None
    spec = classifier.pixels.spec
    height, width = spec.shape[:2]
    pictures = spec.from_ink(np.array([normalise(ink, (height, width), turn) for ink in inks]))
    (probabilities,) = classifier.unchecked_answers(pictures, threads=1)
    labels = classifier.head.classes[0]
    return [(str(labels.take(row.argmax(), mode="clip")), float(row.max())) for row in probabilities]
