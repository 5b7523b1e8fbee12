"""Regular expressions for the levels of a category, in any letter case and spacing.

ONNX can change letter case only through a locale, which many machines lack, and cannot change spacing at all.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

from fastmlp.export.spellings import changeable_letters

LONGEST_FOLD = 3  # one letter can fold to three, as ﬃ does
LONGEST_RUN = 8  # of letters whose ligatures overlap, as in "sss": each one more nearly doubles the pattern
MAX_LEVELS = 255
MAX_CHARACTERS = 30_000  # in one set of patterns, well within RE2's memory
LONGEST_LOOSE = 1000  # a longer level is matched only as it is spelled


def loose_patterns(folded_codes: dict[str, int]) -> Iterator[tuple[list[str], list[int]]]:
    """Sets of patterns, each with places. A text that means `places[n − 1]` matches the patterns of n's bits.

    So a column takes a few passes over its rows, and not one for each level.
    """
    patterns: list[str] = []
    places: list[int] = []
    for folded, place in folded_codes.items():
        if 0 < len(folded) <= LONGEST_LOOSE:
            patterns.append(f"{_space()}+".join(map(_word, folded.split())))
            places.append(place)
        if len(places) == MAX_LEVELS or sum(map(len, patterns)) > MAX_CHARACTERS:
            yield _by_bits(patterns), places
            patterns = []
            places = []
    if places:
        yield _by_bits(patterns), places


def _by_bits(patterns: list[str]) -> list[str]:
    bits = range(len(patterns).bit_length())
    chosen = ([each for number, each in enumerate(patterns, 1) if number >> bit & 1] for bit in bits)
    return [f"{_space()}*{_either(each)}{_space()}*" for each in chosen]


def _word(folded: str) -> str:
    """Cut wherever no single letter, such as ß, could stand for the letters on both sides."""
    pieces = []
    start = 0
    reach = 0
    for place in range(len(folded)):
        reach = max([reach, place + 1, *(place + size for size in _ligatures(folded[place : place + LONGEST_FOLD]))])
        if reach == place + 1 or place + 1 - start == LONGEST_RUN:
            pieces.append(_run(folded[start : place + 1]))
            start = place + 1
    return "".join(pieces)


def _ligatures(folded: str) -> list[int]:
    """The lengths of its beginnings that one letter can fold to."""
    return [size for size in range(2, min(len(folded), LONGEST_FOLD) + 1) if folded[:size] in _unfolded()]


@lru_cache(4096)
def _run(folded: str) -> str:
    if not folded:
        return ""
    return _either([_letter(folded[:size]) + _run(folded[size:]) for size in (1, *_ligatures(folded))])


def _letter(folded: str) -> str:
    """Every letter that folds to this, with any accents joined to it or apart."""
    letters = [*_unfolded().get(folded, ()), *([folded] if len(folded) == 1 else [])]
    apart = sorted({unicodedata.normalize("NFD", letter) for letter in letters} - set(letters))
    return _either([f"[{_literal(letters)}]", *map(_literal, apart)])


def _either(patterns: list[str]) -> str:
    return patterns[0] if len(patterns) == 1 else f"(?:{'|'.join(patterns)})"


def _literal(letters: Iterable[str]) -> str:
    """Half of a surrogate pair is no UTF-8, so no input can hold it."""
    text = "".join(letters).encode(errors="replace").decode()
    return "".join(rf"\x{ord(each):02x}" if each.isascii() and not each.isalnum() else each for each in text)


@cache
def _unfolded() -> dict[str, list[str]]:
    found = defaultdict(list)
    for letter in changeable_letters():
        if letter.casefold() != letter:
            found[letter.casefold()].append(letter)
    return dict(found)


@cache
def _space() -> str:
    return f"[{_literal(filter(str.isspace, changeable_letters()))}]"
