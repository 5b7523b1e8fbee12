"""The function of a C file that turns a text cell into numbers of the row."""

import unicodedata
from collections.abc import Callable, Sequence

import numpy as np

from fastmlp.export.c.code import Code, string_literal
from fastmlp.export.spellings import Spellings, foldings
from fastmlp.export.table_columns import TextPlaces, WordReading, of_empty_text
from fastmlp.export.tracing import utf8
from fastmlp.features.words import fold_letter

LONGEST_LETTER = 12  # bytes, once folded: three letters of four
DECLARATION = """
/* Puts a cell of a text column into x, where zeros stand for an empty cell. Both strings are UTF-8.
 * Returns 0, or -1 if the model reads no text in such a column. */
int {name}_set_text(double *x, const char *column, const char *text);"""
SEARCH = """\
/* A list of strings in the order of their bytes. */
typedef struct {{
    long count;
    const char *const *texts;
}} {name}_list;

/* Compares the first `length` bytes of a with all of b: 0 if they are equal, and -1 if b only goes on. */
static int {name}_compare(const char *a, long length, const char *b) {{
    for (long i = 0; i < length; i++) if (a[i] != b[i]) return (unsigned char)a[i] < (unsigned char)b[i] ? -2 : 1;
    return b[length] ? -1 : 0;
}}

/* The place of so many bytes in the list; or -1 if they begin one of its strings, and otherwise -2. */
static long {name}_find({name}_list list, const char *key, long length) {{
    long low = 0;
    for (long high = list.count; low < high;) {{
        const long middle = low + (high - low) / 2;
        if ({name}_compare(key, length, list.texts[middle]) > 0) low = middle + 1;
        else high = middle;
    }}
    const int order = low < list.count ? {name}_compare(key, length, list.texts[low]) : -2;
    return order == 0 ? low : order;
}}

static long {name}_length(const char *text) {{
    long length = 0;
    while (text[length]) length++;
    return length;
}}

static long {name}_letter_length(const char *text) {{
    long length = 1;
    while (length < 4 && (text[length] & 0xC0) == 0x80) length++;
    return length;
}}

/* Writes the first letter of the text to `out`, or what stands for it in `folded`. Returns the bytes written. */
static long {name}_fold({name}_list letters, const char *const *folded, const char *text, char *out) {{
    const long place = {name}_find(letters, text, {name}_letter_length(text));
    const char *letter = place < 0 ? text : folded[place];
    const long length = place < 0 ? {name}_letter_length(text) : {name}_length(letter);
    for (long i = 0; i < length; i++) out[i] = letter[i];
    return length;
}}"""
LEVEL = """\
static void {function}(double *x, const char *text) {{
    char key[{longest} + {LONGEST_LETTER} + 1];
    long length = 0;
    const long exact = {name}_find({exact}, text, {name}_length(text));
    for (; *text && length <= {longest} + 1; text += {name}_letter_length(text)) {{
        length += {name}_fold({letters}, {folded}, text, key + length);
        if (key[length - 1] == ' ' && (length == 1 || key[length - 2] == ' ')) length--;
    }}
    if (length > 0 && key[length - 1] == ' ') length--;
    const long loose = {name}_find({loose}, key, length);
    x[{start}] = 1 + (exact >= 0 ? {exact_codes}[exact] : loose >= 0 ? {loose_codes}[loose] : {other});
}}"""
WORDS = """\
/* The text counts as having a space at each end. */
static void {function}(double *x, const char *text) {{
    unsigned char seen[{terms} / 8 + 1] = {{0}};
    double sums[{width}] = {{0}};
    double squares = 0;
    const long end = {name}_find({missing}, text, {name}_length(text)) < 0 ? {name}_length(text) : 0;
    for (long first = -1; first <= end; first += first < 0 || first == end ? 1 : {name}_letter_length(text + first)) {{
        char key[{longest} + {LONGEST_LETTER}];
        long length = 0;
        long term = -1;
        for (long at = first; at <= end && term != -2;) {{
            const char *letter = at < 0 || at == end ? " " : text + at;
            at += {name}_letter_length(letter);
            length += {name}_fold({letters}, {folded}, letter, key + length);
            term = {name}_find({known}, key, length);
            if (term < 0 || seen[term / 8] >> term % 8 & 1) continue;
            seen[term / 8] |= (unsigned char)(1 << term % 8);
            squares += {rarities}[term] * {rarities}[term];
            for (long j = 0; j < {width}; j++) sums[j] += {rarities}[term] * {table}[term * {width} + j];
        }}
    }}
    for (long j = 0; j < {width}; j++) x[{start} + j] = (squares > 0 ? sums[j] / sqrt(squares) : 0) - {empty}[j];
}}"""
SETTER = """\
int {name}_set_text(double *x, const char *column, const char *text) {{
    int status = -1;
{cases}
    return status;
}}"""
CASE = """\
    if ({name}_compare(column, {name}_length(column), {column}) == 0) {{
        {function}(x, text ? text : "");
        status = 0;
    }}"""


def text_functions(code: Code, texts: Sequence[TextPlaces]) -> tuple[str, str]:
    """The declaration and the definitions. Their tables are added to `code`."""
    name = code.prefix
    definitions = [SEARCH.format(name=name)]
    cases = []
    for column, start, reading in texts:
        function = f"{name}_read_{start}"
        shared = {"name": name, "function": function, "start": start, "LONGEST_LETTER": LONGEST_LETTER}
        if isinstance(reading, Spellings):
            definitions.append(LEVEL.format(**shared, **_level_tables(code, reading)))
        else:
            definitions.append(WORDS.format(**shared, **_word_tables(code, reading)))
        cases.append(CASE.format(name=name, column=string_literal(column), function=function))
    definitions.append(SETTER.format(name=name, cases="\n".join(cases)))
    return DECLARATION.format(name=name), "\n\n".join(definitions)


def _level_tables(code: Code, spellings: Spellings) -> dict[str, object]:
    loose = {unicodedata.normalize("NFD", text): number for text, number in spellings.folded.items()}
    loose |= spellings.folded | {"": spellings.other + 1}
    tables: dict[str, object] = {"other": spellings.other, "longest": _longest(list(loose))}
    for what, codes in (("exact", spellings.exact), ("loose", loose)):
        keys = sorted(codes, key=utf8)
        tables[what] = _list(code, keys)
        tables[f"{what}_codes"] = code.table(np.array([codes[key] for key in keys], np.int64), "codes")
    return tables | _folding_tables(code, lambda letter: " " if letter.isspace() else letter.casefold(), list(loose))


def _word_tables(code: Code, terms: WordReading) -> dict[str, object]:
    words = terms.words
    order = sorted(range(len(words.terms)), key=lambda place: utf8(words.terms[place]))
    return _folding_tables(code, fold_letter, words.terms) | {
        "terms": len(order),
        "width": len(words.outputs),
        "longest": _longest(words.terms),
        "missing": _list(code, sorted(terms.missing, key=utf8)),
        "known": _list(code, [words.terms[place] for place in order]),
        "rarities": code.table(words.rarities[order], "rarities"),
        "table": code.table(words.table[order], "weights"),
        "empty": code.table(of_empty_text(words), "constants"),
    }


def _folding_tables(code: Code, rule: Callable[[str], str], texts: list[str]) -> dict[str, object]:
    """Of the letters that can become part of these texts."""
    folded = dict(foldings(rule, set(" ".join(["", "", *texts]))))
    return {"letters": _list(code, list(folded)), "folded": code.strings(list(folded.values()))}


def _list(code: Code, texts: list[str]) -> str:
    return f"({code.prefix}_list){{{len(texts)}, {code.strings(texts)}}}"


def _longest(texts: list[str]) -> int:
    return max(len(utf8(text)) for text in texts)
