"""Give each symbol of a phrase its ink, and part the symbols into numbers at the gaps."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.handwriting.layout import Phrase, Stroke
from fastmlp.handwriting.spelling import Transcript
from fastmlp.handwriting.strips import DIGITS, SYMBOLS, UNKNOWN

FULL_HEIGHT = DIGITS + UNKNOWN + "/"
WITHOUT_SIGNS = dict.fromkeys(ord(symbol) for symbol in SYMBOLS if symbol not in FULL_HEIGHT)
UNNAMED = str.maketrans(DIGITS, UNKNOWN * len(DIGITS))
# Distances are in heights of the writing.
SMALL = 0.45
OWN_INK = 0.25  # from a symbol's place
FRAGMENT = 0.55
NARROWEST = 0.35  # a 1 takes up more room than its ink
SPACE = 0.45  # a gap that exceeds the usual one by this much, and is WIDER times as wide, is a space
WIDER = 1.9
SURE_SPACE = 1.35
BESIDE_SIGN = 0.45  # people leave more room around a point
VAGUENESS = 0.06
STRAY_MINUS = 0.6  # a dash that stands apart is left out, but it may be the next number's sign


class Symbol(NamedTuple):
    label: str
    confidence: float
    stroke: Stroke
    is_digit: bool


class Group(NamedTuple):
    """The symbols of one number."""

    symbols: list[Symbol]
    confidence: float
    layout_confidence: float  # that the gaps, the signs and the number of other symbols are right
    direction: complex

    @property
    def stroke(self) -> Stroke:
        return Stroke.of(np.concatenate([each.stroke.points for each in self.symbols]))


def group(phrase: Phrase, spellings: list[Transcript], walls: Array) -> list[Group]:
    """The numbers of the likeliest spelling. `walls` are the places of the lines between a table's cells."""
    best = spellings[0]
    bounds = [-math.inf, *((left + right) / 2 for left, right in pairwise(best.places)), math.inf]

    def agreement(first: int, last: int, seen_as: Mapping[int, int | None]) -> float:
        """The probability that just these symbols stand here, once they are translated."""
        texts = [each.between(bounds[first], bounds[last + 1]).translate(seen_as) for each in spellings]
        return sum(each.probability for each, text in zip(spellings, texts, strict=True) if text == texts[0])

    inks = _inks(phrase, best)
    indices = list(inks)
    symbols = [
        Symbol(best.text[index], agreement(index, index, WITHOUT_SIGNS), ink, best.text[index] in DIGITS)
        for index, ink in inks.items()
    ]
    spaces = [1.0, *_space_chances(symbols, phrase.height, walls), 1.0]
    starts = [index for index, chance in enumerate(spaces) if chance > 0.5]
    groups = []
    for start, end in pairwise(starts if symbols else []):
        own = _with_words_unknown(symbols[start:end])
        labels = [each.label for each in own]
        if any(label in DIGITS + UNKNOWN for label in labels):
            spacing = math.prod(max(chance, 1 - chance) for chance in spaces[start : end + 1])
            ends = indices[start], indices[end - 1]
            confidence = 0 if UNKNOWN in labels else spacing * agreement(*ends, {})
            groups.append(Group(own, confidence, spacing * agreement(*ends, UNNAMED), phrase.direction))
    return groups


def _inks(phrase: Phrase, spelling: Transcript) -> dict[int, Stroke]:
    """By the symbol's index. One that has no ink was seen in a printed line or a stain, and is left out."""
    places = np.array(spelling.places)
    is_full = np.array([symbol in FULL_HEIGHT for symbol in spelling.text], bool)
    reach = OWN_INK * phrase.height
    owned: dict[int, list[Array]] = {index: [] for index in range(len(places))}
    for stroke in phrase.strokes if len(places) else []:
        distances = np.maximum(stroke.left - places, places - stroke.right)
        is_small = stroke.height < SMALL * phrase.height
        is_sign = ~is_full & (distances < reach)
        owners = np.flatnonzero(is_sign if is_small and is_sign.any() else is_full & (distances < 0))
        if not len(owners):
            owners = np.flatnonzero((distances == distances.min()) & (distances < FRAGMENT * phrase.height / 2))
        if len(owners):
            nearest = np.abs(stroke.points.real[:, None] - places[owners]).argmin(axis=1)
            for rank in np.unique(nearest):
                owned[int(owners[rank])].append(stroke.points[nearest == rank])
    points = np.concatenate([stroke.points for stroke in phrase.strokes])
    inks = {}
    for index, parts in owned.items():
        own = np.concatenate(parts) if parts else points[np.abs(points.real - places[index]) < reach]
        if len(own):
            inks[index] = Stroke.of(own)
        elif not is_full[index]:  # a faint point is too slight to be a mark
            inks[index] = Stroke.of(np.array([complex(places[index], phrase.bottom - 1)]))
    return inks


def _space_chances(symbols: list[Symbol], height: float, walls: Array) -> list[float]:
    """For each pair of neighbours, the probability that they belong to different numbers."""
    pairs = list(pairwise(symbols))
    gaps = [(b.stroke.left - a.stroke.right) / height - _spare(a, height) - _spare(b, height) for a, b in pairs]
    chances: list[float] = []
    for index, (before, after) in enumerate(pairs):
        others = sorted(gaps[:index] + gaps[index + 1 :])
        usual = max(others[(len(others) - 1) // 3], 0) if others else SPACE
        least = min(max(usual + SPACE, WIDER * usual), SURE_SPACE)
        if before.label not in FULL_HEIGHT or after.label in ".,:":
            least += BESIDE_SIGN
        is_walled = ((before.stroke.centre.real < walls) & (walls < after.stroke.centre.real)).any()
        chance = 0.5 + math.tanh((gaps[index] - least) / (2 * VAGUENESS)) / 2
        if before.label == "-" and (not chances or chances[-1] > 0.5):
            chance = min(chance, STRAY_MINUS)
        chances.append(1.0 if is_walled else chance)
    return chances


def _spare(symbol: Symbol, height: float) -> float:
    return max(NARROWEST - symbol.stroke.width / height, 0) / 2 if symbol.is_digit else 0


def _with_words_unknown(symbols: list[Symbol]) -> list[Symbol]:
    """Among letters, what looks like 0, 1 or 5 is more likely an o, an l or an s."""
    letters = sum(each.label == UNKNOWN for each in symbols)
    digits = sum(each.is_digit for each in symbols)
    if letters < max(digits, 2):
        return symbols
    return [each._replace(label=UNKNOWN, is_digit=False) if each.is_digit else each for each in symbols]
