"""Text as the words and letter runs that it holds.

A term is a piece of the text in lower case, with a space added at each end: a run of a few letters, or one or two
whole words with the spaces around them. Runs need no word breaks, so they serve every script. Terms are found by
hashes, all of which follow from one cumulative sum over the letters.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from fastmlp.core.arrays import Array, Inputs
from fastmlp.data.tables import Column
from fastmlp.features.categories import MIN_REPEATS

MAX_RUN = 4  # letters
MAX_WORDS = 2
MAX_TERM = 40  # letters
WORD_GAIN = 2.0  # a word has many runs, which would drown it
LETTERS_AT_ONCE = 2**16
TEXT_BITS = 16  # the low bits of a hash give way to the number of its text, so one sort finds the distinct pairs
SIEVE_BITS = 22
BASE = 0x9E3779B97F4A7C15
INVERSE = pow(BASE, -1, 2**64)


def fold_letter(letter: str) -> str:
    """One letter for one, so that an exported model can do the same with a table."""
    return " " if letter.isspace() else letter.casefold()[0] if letter != "ß" else letter


class _Folding(dict[int, str]):
    def __missing__(self, point: int) -> str:
        self[point] = fold_letter(chr(point))
        return self[point]


FOLDING = _Folding()


class _Letters:
    """Strings end to end."""

    def __init__(self, strings: Sequence[str]) -> None:
        self.text = "".join(strings)
        self.lengths = np.array([len(string) for string in strings], np.int64)
        self.points = np.frombuffer(self.text.encode("utf-32-le", "surrogatepass"), np.uint32)
        powers = np.full(len(self.points), BASE, np.uint64).cumprod()
        self.sums = np.r_[np.uint64(0), np.cumsum((self.points + np.uint64(1)) * powers)]
        self.inverses = np.r_[np.uint64(1), np.full(len(self.points), INVERSE, np.uint64).cumprod()]

    @cached_property
    def owners(self) -> Array:
        """Which string holds each letter."""
        return np.repeat(np.arange(len(self.lengths), dtype=np.uint64), self.lengths)

    def hashes(self, firsts: Array | slice, lasts: Array | slice) -> Array:
        """Of the letters from each first to each last."""
        hashes = self.sums[1:][lasts] - self.sums[firsts]
        hashes *= self.inverses[firsts]
        hashes >>= TEXT_BITS
        return np.asarray(hashes)

    def terms(self) -> Iterator[tuple[Array | slice, Array | slice, Array]]:
        """For each kind of term: the first and the last letters of its spans, and which spans lie in one string."""
        count = len(self.points)
        spans: list[tuple[Array | slice, Array | slice]]
        spans = [(slice(count - more), slice(more, count)) for more in range(min(MAX_RUN, count))]
        spaces = np.flatnonzero(self.points == ord(" "))
        for words in range(1, MAX_WORDS + 1):
            is_short = spaces[words:] - spaces[:-words] < MAX_TERM
            spans.append((spaces[:-words][is_short], spaces[words:][is_short]))
        for firsts, lasts in spans:
            yield firsts, lasts, self.owners[firsts] == self.owners[lasts]

    def distinct_terms(self) -> tuple[Array, Array]:
        """Each string's terms once, in order of their hashes: the hashes, and the strings' numbers."""
        kinds = [
            (self.hashes(firsts, lasts) << TEXT_BITS | self.owners[firsts])[is_term]
            for firsts, lasts, is_term in self.terms()
        ]
        pairs = np.concatenate(kinds)
        pairs.sort()
        pairs = pairs[_run_starts(pairs)]
        return pairs >> TEXT_BITS, (pairs & (2**TEXT_BITS - 1)).astype(np.int32)


def _run_starts(ordered: Array) -> Array:
    """Where each value comes first."""
    is_first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    return np.flatnonzero(is_first)


def _chunks(texts: Sequence[str]) -> Iterator[tuple[int, _Letters]]:
    """The texts, folded and padded, a few at a time, each time with the number of the first."""
    ends = np.cumsum([len(text) + 2 for text in texts])
    cuts = np.flatnonzero(np.diff(ends // LETTERS_AT_ONCE)) + 1
    for first, after in pairwise([0, *cuts.tolist(), len(texts)] if texts else []):
        yield first, _Letters([f" {text.translate(FOLDING)} " for text in texts[first:after]])


def _distinct_texts(column: Column) -> tuple[list[str], Array]:
    """The texts that the column's rows have, and which of them each row has. A missing cell is an empty text."""
    codes, places = np.unique(column.values, return_inverse=True)
    return [column.levels[code] if code >= 0 else "" for code in codes.tolist()], places


@dataclass(eq=False)
class Words:
    """Adds Σ rarity·table[term] / √(Σ rarity²), over the terms that a text holds, to the learned `outputs`."""

    column: str
    terms: list[str]
    rarities: Array
    table: Array  # (terms, outputs)
    outputs: Array

    @classmethod
    def of(cls, column: Column, max_terms: int) -> "Words":
        """The commonest of the terms that several rows hold, as yet with no outputs."""
        texts, places = _distinct_texts(column)
        rows = np.bincount(places)
        hashes = []
        counts = []
        for first, letters in _chunks(texts):
            found, owners = letters.distinct_terms()
            starts = _run_starts(found)
            hashes.append(found[starts])
            counts.append(np.add.reduceat(rows[first + owners], starts))
        distinct, which = np.unique(np.concatenate(hashes), return_inverse=True)
        holders = np.bincount(which, np.concatenate(counts))
        useful = np.flatnonzero((holders >= MIN_REPEATS) & (holders < len(places)))
        chosen = np.sort(useful[np.argsort(-holders[useful], kind="stable")[:max_terms]])
        terms = _spelled(distinct[chosen], texts)
        is_word = np.array([term[0] == term[-1] == " " for term in terms], bool)
        rarities = (1 + np.log(len(places) / holders[chosen])) * np.where(is_word, WORD_GAIN, 1)
        nothing = np.empty((len(terms), 0), np.float32)
        return cls(column.name, terms, rarities.astype(np.float32), nothing, np.empty(0, np.int64))

    @cached_property
    def _index(self) -> tuple[Array, Array]:
        """The terms' hashes in order, and the terms' numbers in that order."""
        letters = _Letters(self.terms)
        ends = np.cumsum(letters.lengths)
        hashes = letters.hashes(ends - letters.lengths, ends - 1)
        order = np.argsort(hashes)
        return hashes[order], order.astype(np.int32)

    def design(self, column: Column) -> Inputs:
        """The sparse matrix (rows, terms) that multiplies `table`."""
        import scipy.sparse  # it takes longer to import than a small prediction takes

        texts, places = _distinct_texts(column)
        parts = [
            scipy.sparse.csr_array((factors, (owners, terms)), (count, len(self.terms)))
            for count, owners, terms, factors in self._entries(texts)
        ]
        return scipy.sparse.vstack(parts, format="csr")[places]

    def values(self, column: Column) -> Array:
        texts, places = _distinct_texts(column)
        parts = [self.table[:0]]
        for count, owners, terms, factors in self._entries(texts):
            parts.append(np.column_stack([np.bincount(owners, factors * own[terms], count) for own in self.table.T]))
        return np.asarray(np.vstack(parts, dtype=np.float32)[places])

    def _entries(self, texts: Sequence[str]) -> Iterator[tuple[int, Array, Array, Array]]:
        """For a few texts at a time: their number, and for each term that one holds, the text, term and factor."""
        known, numbers = self._index
        for _, letters in _chunks(texts):
            hashes, owners = letters.distinct_terms()
            starts = _run_starts(hashes)
            repeats = np.diff(starts, append=len(hashes))
            places, is_known = _find(known, hashes[starts])
            terms = numbers[places[is_known]].repeat(repeats[is_known])
            owners = owners[is_known.repeat(repeats)]
            rarities = self.rarities[terms]
            norms = np.sqrt(np.bincount(owners, rarities**2)).astype(np.float32)
            yield len(letters.lengths), owners, terms, rarities / norms[owners]


def _find(known: Array, hashes: Array) -> tuple[Array, Array]:
    """Each hash's place among the sorted `known` ones, and whether it is there."""
    places = np.searchsorted(known, hashes)
    is_known = places < len(known)
    is_known[is_known] = known[places[is_known]] == hashes[is_known]
    return places, is_known


def _spelled(wanted: Array, texts: Sequence[str]) -> list[str]:
    """The terms that have these sorted hashes."""
    terms = [""] * len(wanted)
    waiting = np.arange(len(wanted))
    for _, letters in _chunks(texts):
        if not len(waiting):
            break
        sieve = np.zeros(2**SIEVE_BITS, bool)  # a look at it is many times as quick as a search
        sieve[wanted[waiting] & (len(sieve) - 1)] = True
        positions = np.arange(len(letters.points))
        for firsts, lasts, is_term in letters.terms():
            hashes = letters.hashes(firsts, lasts)
            spans = np.flatnonzero(sieve[(hashes & (len(sieve) - 1)).view(np.int64)] & is_term)
            places, is_wanted = _find(wanted[waiting], hashes[spans])
            found, earliest = np.unique(places[is_wanted], return_index=True)
            spans = spans[is_wanted][earliest]
            bounds = zip(positions[firsts][spans].tolist(), positions[lasts][spans].tolist(), strict=True)
            for number, (first, last) in zip(waiting[found].tolist(), bounds, strict=True):
                terms[number] = letters.text[first : last + 1]
            waiting = np.delete(waiting, found)
    return terms
