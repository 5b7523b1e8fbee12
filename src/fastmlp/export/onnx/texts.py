"""Text columns in ONNX."""

from typing import Any

import numpy as np

from fastmlp.export.onnx.graph import Graph
from fastmlp.export.onnx.spellings import exact_places, loose_patterns
from fastmlp.export.tracing import utf8
from fastmlp.features.categories import Categories

NO_EXACT_MATCH = -2


def level_place(graph: Graph, categories: Categories, texts: str) -> str:
    place = graph.constant(categories.other_place, np.int64)
    for patterns, places in loose_patterns(categories):
        number = zero = graph.constant(0, np.int64)
        for bit, pattern in enumerate(patterns):
            matches = graph.apply("RegexFullMatch", texts, pattern=pattern)
            number = graph.apply("Add", number, graph.apply("Where", matches, graph.constant(2**bit, np.int64), zero))
        found = graph.apply("Gather", graph.constant([0, *places], np.int64), number)
        place = graph.apply("Where", graph.apply("Equal", number, zero), place, found)
    known = {utf8(text): place for text, place in exact_places(categories).items()}
    table: dict[str, Any] = {"keys_strings": list(known), "values_int64s": list(known.values())}
    exact = graph.apply("LabelEncoder", texts, domain="ai.onnx.ml", default_int64=NO_EXACT_MATCH, **table)
    return graph.apply("Where", graph.apply("Equal", exact, graph.constant(NO_EXACT_MATCH, np.int64)), place, exact)
