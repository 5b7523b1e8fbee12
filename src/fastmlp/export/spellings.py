"""Which texts mean which level of a category, as tables that an exported model can search."""

import re
import sys
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from fastmlp.data.tables import MISSING_TEXT, WHOLE_WITH_POINT, Column, Schema
from fastmlp.features.categories import TRUTH_DIGITS, TRUTHS, Categories, essence, fold

MAX_RESPELLED_LEVELS = 200  # a column with more gets only other letter case and spacing
GAPS = re.compile(r"[-_/\s]+")


class Spellings(NamedTuple):
    """A trimmed text has its code in `exact`, or else, once folded, in `folded`, or else the code `other`."""

    exact: dict[str, int]
    folded: dict[str, int]
    other: int


def spellings_of(categories: Categories, schema: Schema) -> Spellings:
    """What the table reader and `Categories.codes` make of a text."""
    missing = categories.other_code + 1
    levels = categories.exact_codes
    exact = dict.fromkeys(missing_texts(categories.column, schema), missing)
    exact |= {unicodedata.normalize("NFD", level): code for level, code in levels.items()}
    exact |= {f"{level}.0": code for level, code in levels.items() if WHOLE_WITH_POINT.fullmatch(f"{level}.0")}
    folded = _respellings(categories) | categories.folded_codes | dict.fromkeys(schema.get("missing", ()), missing)
    return Spellings(exact | levels, folded, categories.other_code)


def missing_texts(column: str, schema: Schema) -> list[str]:
    entry = next(entry for entry in schema["columns"] if entry["name"] == column)
    return sorted({"", *MISSING_TEXT, *schema.get("missing", ())} - set(entry.get("not_missing", ())))


def _respellings(categories: Categories) -> dict[str, int]:
    """The usual ones, such as `month to month`. The model's own matching decides what each means."""
    if len(categories.levels) > MAX_RESPELLED_LEVELS:
        return {}
    texts = [*TRUTHS, *TRUTH_DIGITS, *TRUTH_DIGITS.values()]
    for folded in categories.folded_codes:
        texts += [essence(folded), f"{folded}.", folded.removesuffix("."), *(GAPS.sub(gap, folded) for gap in " -_")]
    texts = list(dict.fromkeys(map(fold, texts)))
    codes = categories.codes(Column(categories.column, "text", np.arange(len(texts)), tuple(texts)))
    return {text: code for text, code in zip(texts, codes.tolist(), strict=True) if code != categories.other_code}


def foldings(rule: Callable[[str], str], alphabet: set[str]) -> Iterator[tuple[str, str]]:
    """Each letter that the rule changes into letters of the alphabet, with what it becomes."""
    for letter in changeable_letters():
        folded = rule(letter)
        if folded != letter and alphabet.issuperset(folded):
            yield letter, folded


@cache
def changeable_letters() -> list[str]:
    """The spaces, and the letters that have another case."""
    return [letter for letter in map(chr, range(sys.maxunicode + 1)) if letter.isspace() or letter.casefold() != letter]
