"""From the network's probabilities in each column to the texts that a phrase may hold."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.handwriting.strips import HEIGHT, STRIDE, Clipping, View
from fastmlp.model import Model

VIEWS = (View(23), View(20, 1.1, 0.5), View(26, 0.9, -0.5), View(23, 1.25, 0, -0.2), View(22, 0.85, 0, 0.1))
WIDTH_STEP = 32  # the engine plans anew for each width
# The reader is shown these far more often than they are written, so that it learns them well.
RARITY = {"?": 0.5, "/": 0.4, "+": 0.3}
SHARPNESS = 1.4  # composed lines are harder than real ones, so the network's own probabilities are too modest
BEAM = 12
NEGLIGIBLE = 1e-3


class Transcript(NamedTuple):
    text: str
    places: tuple[float, ...]  # of each symbol, along the line
    probability: float

    def between(self, left: float, right: float) -> str:
        return "".join(symbol for symbol, place in zip(self.text, self.places, strict=True) if left <= place < right)


def column_probabilities(strips: Sequence[Array], reader: Model) -> list[Array]:
    """For each strip, as (columns, classes)."""
    widest = max(strip.shape[1] for strip in strips)
    batch = np.zeros((len(strips), HEIGHT, -(-widest // WIDTH_STEP) * WIDTH_STEP), np.uint8)
    for row, strip in zip(batch, strips, strict=True):
        row[:, : strip.shape[1]] = strip
    (answers,) = reader.unchecked_answers(batch, threads=1)
    return [columns[: strip.shape[1] // STRIDE] for columns, strip in zip(answers, strips, strict=True)]


def spell(clipping: Clipping, reader: Model, views: Sequence[View] = VIEWS) -> list[Transcript]:
    """The likeliest first. Their probabilities are means over the views, and sum to 1."""
    assert reader.sequence is not None
    answers = column_probabilities([clipping.strip(view) for view in views], reader)
    labels = reader.sequence.labels
    answers = [columns**SHARPNESS * [RARITY.get(label, 1) for label in labels] for columns in answers]
    return ranked([each for columns in answers for each in beam_search(columns, labels, clipping.places(len(columns)))])


def ranked(spellings: list[Transcript]) -> list[Transcript]:
    """One for each text, the likeliest first, with probabilities that sum to 1."""
    found = defaultdict(list)
    for each in spellings:
        found[each.text].append(each)
    total = sum(each.probability for each in spellings)
    merged = []
    for text, alike in found.items():
        weights = np.array([each.probability for each in alike])
        places = weights @ np.array([each.places for each in alike]) / weights.sum()
        merged.append(Transcript(text, tuple(places.tolist()), float(weights.sum() / total)))
    return sorted(merged, key=lambda each: -each.probability)


def beam_search(columns: Array, labels: Sequence[str], places: Array) -> list[Transcript]:
    """Sum over the paths that spell each text. A path's state is its text so far, and its last label."""
    beam = {("", ""): 1.0}
    where: dict[str, tuple[float, ...]] = {"": ()}
    columns = columns / columns.sum(axis=1, keepdims=True)
    for column, place in zip(columns.tolist(), places.tolist(), strict=True):
        likely = [(label, chance) for label, chance in zip(labels, column, strict=True) if chance > NEGLIGIBLE]
        grown: dict[tuple[str, str], float] = defaultdict(float)
        strongest: dict[str, tuple[float, tuple[float, ...]]] = {}
        for (text, last), so_far in beam.items():
            for label, chance in likely:
                is_new = label not in ("", last)
                longer = text + label if is_new else text
                share = so_far * chance
                grown[longer, label] += share
                if longer not in strongest or share > strongest[longer][0]:
                    strongest[longer] = share, (*where[text], place) if is_new else where[text]
        total = sum(grown.values())
        kept = nlargest(BEAM, grown, key=grown.__getitem__)
        beam = {state: grown[state] / total for state in kept if grown[state] > NEGLIGIBLE * total}
        where = {text: strongest[text][1] for text, _ in beam}
    return [Transcript(text, where[text], probability) for (text, _), probability in beam.items()]
