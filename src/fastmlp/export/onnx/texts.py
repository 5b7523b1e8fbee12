"""Text columns in ONNX."""

from collections import Counter
from itertools import accumulate

import numpy as np

from fastmlp.export.onnx.graph import Graph
from fastmlp.export.onnx.patterns import loose_patterns
from fastmlp.export.spellings import Spellings, foldings
from fastmlp.export.table_columns import WordReading
from fastmlp.export.tracing import utf8
from fastmlp.features.words import fold_letter

NOT_FOUND = -1


def level_code(graph: Graph, spellings: Spellings, texts: str) -> str:
    code = graph.constant(spellings.other, np.int64)
    for patterns, codes in loose_patterns(spellings.folded):
        zero = graph.constant(0, np.int64)
        number = zero
        for bit, pattern in enumerate(patterns):
            matches = graph.apply("RegexFullMatch", texts, pattern=pattern)
            number = graph.apply("Add", number, graph.apply("Where", matches, graph.constant(2**bit, np.int64), zero))
        found = graph.apply("Gather", graph.constant([0, *codes], np.int64), number)
        code = graph.apply("Where", graph.apply("Equal", number, zero), code, found)
    exact = _numbered(graph, texts, spellings.exact)
    return graph.apply("Where", _is_not_found(graph, exact), code, exact)


def word_values(graph: Graph, terms: WordReading, texts: str) -> str:
    """As `Words.values` gives them."""
    words = terms.words
    is_present = _is_not_found(graph, _numbered(graph, texts, dict.fromkeys(terms.missing, 0)))
    texts = graph.apply("Where", is_present, texts, graph.constant([b""], object))
    shares = np.column_stack([words.rarities[:, None] * words.table, words.rarities**2])

    def summed(text: str) -> str:
        counts = _term_counts(graph, words.terms, text)
        held = graph.apply("NonZero", graph.apply("Reshape", counts, graph.constant([-1], np.int64)))
        rows = graph.apply("Gather", graph.constant(shares), held)
        return graph.apply("ReduceSum", rows, graph.constant([0, 1], np.int64), keepdims=0)

    # All rows at once would need a count for each of up to 100,000 terms in each row.
    totals = graph.for_each_row(summed, texts, shares.shape[1])
    sums = graph.apply("Gather", totals, graph.constant(range(len(words.outputs)), np.int64), axis=1)
    squares = graph.apply("Gather", totals, graph.constant([-1], np.int64), axis=1)
    norms = graph.apply("Sqrt", graph.apply("Max", squares, graph.constant(np.finfo(np.float32).tiny)))
    return graph.apply("Div", sums, norms)


def _term_counts(graph: Graph, terms: list[str], text: str) -> str:
    """Only ONNX Runtime's own Tokenizer can cut a text into letters."""
    space = graph.constant([b" "], object)
    padded = graph.apply("StringConcat", graph.apply("StringConcat", space, text), space)
    letters = graph.apply(
        "Tokenizer", padded, domain="com.microsoft", mark=0, mincharnum=1, pad_value="", separators=[""]
    )
    alphabet = set("".join(terms))
    points = {letter: ord(letter) for letter in sorted(alphabet)}
    points |= {letter: ord(folded) for letter, folded in foldings(fold_letter, alphabet)}
    order = sorted(range(len(terms)), key=lambda place: len(terms[place]))
    counts = Counter(map(len, terms))
    longest = max(counts)
    return graph.apply(
        "TfIdfVectorizer",
        _numbered(graph, letters, points),
        mode="TF",
        min_gram_length=1,
        max_gram_length=longest,
        max_skip_count=0,
        ngram_counts=list(accumulate(length * counts[length] for length in range(longest))),
        ngram_indexes=order,
        pool_int64s=[ord(letter) for place in order for letter in terms[place]],
    )


def _numbered(graph: Graph, texts: str, numbers: dict[str, int]) -> str:
    known = {utf8(text): number for text, number in numbers.items()}
    return graph.apply(
        "LabelEncoder",
        texts,
        domain="ai.onnx.ml",
        default_int64=NOT_FOUND,
        keys_strings=list(known),
        values_int64s=list(known.values()),
    )


def _is_not_found(graph: Graph, numbers: str) -> str:
    return graph.apply("Equal", numbers, graph.constant(NOT_FOUND, np.int64))
