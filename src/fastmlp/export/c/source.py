"""The whole C file. Users' text appears only in escaped literals: never in a comment or a name."""

import textwrap
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from itertools import accumulate
from typing import Any

import numpy as np

from fastmlp.export.c.code import c_type, literals, string_literal
from fastmlp.export.c.statements import translate
from fastmlp.export.c.texts import text_functions
from fastmlp.export.program import Answer, TracedModel

MEANINGS = {
    "outputs": "the network's outputs",
    "prediction": "the predictions",
    "classes": "the probability of each class",
    "labels": "the probability of each label, which applies if that is above 0.5",
}
SOURCE = """\
/* {kind}, exported by fastmlp {version}. C99; link with -lm.
 * To use this file as its own header, define {NAME}_DECLARATIONS_ONLY and include it. */
#ifndef {NAME}_DECLARED
#define {NAME}_DECLARED
#ifdef __cplusplus
extern "C" {{
#endif

#define {NAME}_INPUTS {inputs}
#define {NAME}_OUTPUTS {outputs}

typedef struct {{
{scratch}
}} {name}_work;

/* x holds one row's {NAME}_INPUTS values{layout}.
 * y, which must not overlap x, receives {NAME}_OUTPUTS values: {meaning}.
 * Returns 0, or -1 if x holds {refused} or a result is not finite.
 * It puts a {name}_work, about {stack:,} bytes, on the stack. */
int {name}_predict(const {x} *x, {y} *y);

/* The same for a small stack: `work` is yours, and needs no preparing. Each thread needs its own. */
int {name}_predict_with(const {x} *x, {y} *y, {name}_work *work);

{declarations}

#ifdef __cplusplus
}}
#endif
#endif
#ifndef {NAME}_DECLARATIONS_ONLY

#include <math.h>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "this file tests for NaN, so compile it without -ffast-math"
#endif

{definitions}

int {name}_predict_with(const {x} *x, {y} *y, {name}_work *work) {{
    for (long i = 0; i < {NAME}_INPUTS; i++) if ({is_refused}) return -1;
{statements}
    for (long i = 0; i < {NAME}_OUTPUTS; i++) if (!isfinite(y[i])) return -1;
    return 0;
}}

int {name}_predict(const {x} *x, {y} *y) {{
    {name}_work work;
    return {name}_predict_with(x, y, &work);
}}

#endif
"""
CHOICE = """\
long {name}_class(const {y} *y, int target) {{
    static const long starts[] = {{{starts}}};
    if (target < 0 || target >= {targets}) return -1;
    long best = starts[target];
    for (long i = best + 1; i < starts[target + 1]; i++) if (y[i] > y[best]) best = i;
    return best;
}}"""
THRESHOLD_CHOICE = """\
long {name}_class(const {y} *y, int target) {{
    if (target != 0) return -1;
    return y[{positive}] >= {threshold} ? {positive} : {other};
}}"""


def c_source(program: TracedModel, name: str) -> str:
    (X,) = program.inputs
    outputs = [answer.values for answer in program.answers]
    code = translate(name, outputs)
    texts = [text_functions(code, X.detail.texts)] if X.detail.texts else []
    declarations, definitions = zip(*_extras(program, name), *texts, strict=True)
    shape = " x ".join(map(str, X.detail.shape))
    layout = f": a picture of {shape}, row by row" if len(X.detail.shape) > 1 else ""
    return SOURCE.format(
        kind=program.kind,
        version=version("fastmlp"),
        name=name,
        NAME=name.upper(),
        inputs=X.width,
        outputs=sum(node.width for node in outputs),
        x=c_type(X.dtype),
        y=c_type(outputs[0].dtype),
        layout="; a date is days since 1970, and NAN is missing" if program.takes_missing else layout,
        meaning=MEANINGS[program.answers[0].form],
        refused="infinity" if program.takes_missing else "NaN or infinity",
        is_refused="isinf(x[i])" if program.takes_missing else "!isfinite(x[i])",
        scratch="\n".join(f"    {c_type(dtype)} a{i}[{width}];" for i, (dtype, width) in enumerate(code.scratch)),
        stack=sum(dtype.itemsize * width for dtype, width in code.scratch),
        declarations="\n".join(declarations),
        definitions="\n\n".join([*code.tables, *definitions]),
        statements=textwrap.indent("\n".join(code.statements), "    "),
    )


def _extras(program: TracedModel, name: str) -> Iterator[tuple[str, str]]:
    """The declaration and the definition of each public name besides the two that predict."""
    (X,) = program.inputs
    answers = program.answers
    sizes = {
        "inputs": f"{name.upper()}_INPUTS",
        "outputs": f"{name.upper()}_OUTPUTS",
        "work_bytes": f"sizeof({name}_work)",
    }
    yield (
        f"extern const long {', '.join(f'{name}_{what}' for what in sizes)}; /* for other languages */",
        "\n".join(f"const long {name}_{what} = {size};" for what, size in sizes.items()),
    )
    labels = [label for answer in answers if answer.labels is not None for label in answer.labels]
    for what, texts in (("columns", X.detail.columns), ("targets", program.targets), ("labels", labels)):
        if len(texts):
            yield _texts(f"{name}_{what}", texts)
    if answers[0].form == "classes":
        yield _choice(answers, name)


def _choice(answers: list[Answer], name: str) -> tuple[str, str]:
    first = answers[0]
    y = c_type(first.values.dtype)
    declaration = (
        f"\n/* The predicted class's place in y and in {name}_labels. Targets count from 0. */\n"
        f"long {name}_class(const {y} *y, int target);"
    )
    if first.threshold is None:
        starts = ", ".join(map(str, accumulate((each.values.width for each in answers), initial=0)))
        return declaration, CHOICE.format(name=name, y=y, starts=starts, targets=len(answers))
    (threshold,) = literals(np.array([first.threshold], first.values.dtype))
    places = {"positive": first.positive, "other": 1 - first.positive}
    return declaration, THRESHOLD_CHOICE.format(name=name, y=y, threshold=threshold, **places)


def _texts(name: str, texts: Sequence[Any]) -> tuple[str, str]:
    variable = f"const char *const {name}[{len(texts)}]"
    lines = ",\n    ".join(string_literal(str(text)) for text in texts)
    return f"extern {variable}; /* UTF-8 */", f"{variable} = {{\n    {lines}\n}};"
