import ctypes
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conv_problems import random_conv_problem
from helpers import random_problem, run_python
from manual import blocks
from models import (
    AWKWARD,
    OWN_ACTIVATIONS,
    RECIPES,
    answers,
    as_days,
    assert_agree,
    fitted,
    line_reader,
    respelled_rows,
)

import fastmlp
from fastmlp.data.tables import ReadOptions, read_table
from fastmlp.export.c_file import to_c
from fastmlp.formulas.activations import ACTIVATIONS

COMPILER = [os.environ.get("CC", "cc"), "-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-Wshadow"]
pytestmark = pytest.mark.filterwarnings("ignore::fastmlp.model.NewDataWarning")  # odd rows are the point here


def run(*command):
    done = subprocess.run(command, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


class Compiled:
    """An exported model, as another language's foreign interface sees it."""

    def __init__(self, model, folder):
        to_c(model, folder / "m.c")
        run(*COMPILER, "-O2", "-shared", "-fPIC", folder / "m.c", "-o", folder / "m.so", "-lm")
        self.library, self.source = ctypes.CDLL(folder / "m.so"), (folder / "m.c").read_text("ascii")
        types = re.search(r"int m_predict\(const (\w+) \*x, (\w+) \*y\);", self.source).groups()
        self.x, self.y = (np.float32 if each == "float" else np.float64 for each in types)
        if hasattr(self.library, "m_class"):
            self.library.m_class.restype = ctypes.c_long

    def number(self, name):
        return ctypes.c_long.in_dll(self.library, f"m_{name}").value

    def texts(self, name, count):
        return [each.decode() for each in (ctypes.c_char_p * count).in_dll(self.library, f"m_{name}")]

    def rows_of(self, frame):
        names = self.texts("columns", self.number("inputs"))
        X = np.zeros((len(frame), len(names)))
        for name in set(names):
            if frame[name].dtype.kind != "O":
                X[:, names.index(name)] = as_days(frame[name])
                continue
            for x, text in zip(X, frame[name], strict=True):
                if isinstance(text, str):
                    assert self.library.m_set_text(x.ctypes, name.encode(), text.encode()) == 0
        return X

    def __call__(self, X, status=0):
        X = np.ascontiguousarray(self.rows_of(X) if hasattr(X, "columns") else X, self.x).reshape(len(X), -1)
        assert X.shape[1] == self.number("inputs")
        Y = np.empty((len(X), self.number("outputs")), self.y)
        assert {self.library.m_predict(x.ctypes, y.ctypes) for x, y in zip(X, Y, strict=True)} == {status}
        return Y


@pytest.mark.parametrize("name", RECIPES)
def test_c_agrees_with_every_kind_of_model(name, tmp_path):
    model, X = fitted(name)
    compiled = Compiled(model, tmp_path)
    Y = compiled(X)
    assert_agree(Y, answers(model, X))
    if hasattr(model, "classes_") and name != "multilabel":
        labels, wanted = compiled.texts("labels", Y.shape[1]), model.predict(X).reshape(len(X), -1)
        got = [[labels[compiled.library.m_class(y.ctypes, target)] for target in range(wanted.shape[1])] for y in Y]
        assert got == wanted.astype(str).tolist()
    if hasattr(X, "columns"):
        numeric = [name for name in X if X[name].dtype.kind != "O"]
        assert compiled.texts("columns", len(numeric)) == numeric


def test_text_is_read_as_the_model_reads_it(tmp_path):
    model, _ = fitted("TabularRegressor")
    compiled, X = Compiled(model, tmp_path), respelled_rows()
    assert_agree(compiled(X), answers(model, X))
    assert compiled.library.m_set_text(np.zeros(compiled.number("inputs")).ctypes, b"tow", b"Ayr") == -1


@pytest.mark.parametrize("seed", range(12))
def test_random_networks_agree(seed, tmp_path):
    net, X, _ = random_problem(seed, (np.float32, np.float64)[seed % 2], widest=40)
    np.testing.assert_allclose(Compiled(net, tmp_path)(X), net(X), *[(1e-5, 1e-12)[seed % 2]] * 2)


@pytest.mark.parametrize("seed", range(10))
def test_random_convolutional_networks_agree(seed, tmp_path):
    net, X, _ = random_conv_problem(seed, (np.float32, np.float64)[seed % 2])
    np.testing.assert_allclose(Compiled(net, tmp_path)(X), net(X), *[(1e-4, 1e-11)[seed % 2]] * 2)


def test_a_last_convolution_answers_at_each_position(tmp_path):
    net, X = line_reader()
    np.testing.assert_allclose(Compiled(net, tmp_path)(X), net(X).reshape(len(X), -1), atol=1e-6)


@pytest.mark.parametrize("activation", [*ACTIVATIONS.values(), *OWN_ACTIVATIONS], ids=lambda each: each.name)
def test_an_activation_is_exported_from_its_formula(activation, tmp_path):
    net = fastmlp.Network([1, 2], [activation])
    net.weights, z = [[[1], [-1]]], np.r_[np.linspace(-8, 8, 65), 1e-5, 80][:, None]
    np.testing.assert_allclose(Compiled(net, tmp_path)(z), net(z), rtol=1e-5, atol=1e-6)


def test_a_prediction_of_3_7_is_not_cut_to_a_whole_number(tmp_path):  # emlearn 41
    X = np.linspace(0, 1, 20)[:, None]
    model = fastmlp.MLPRegressor(hidden_layer_sizes=(), solver="lbfgs", alpha=0, random_state=0).fit(X, [3.7] * 20)
    np.testing.assert_allclose(Compiled(model, tmp_path)(X), 3.7, atol=1e-3)


def test_what_python_refuses_is_an_error_in_c(tmp_path):
    Compiled(fitted("binary")[0], tmp_path)(np.array([[0, np.nan, 0, 0], [np.inf, 0, 0, 0]]), status=-1)
    (tmp_path / "table").mkdir()
    model, X = fitted("array as a table")
    compiled, X = Compiled(model, tmp_path / "table"), np.where(X > 1, np.nan, X)
    assert_agree(compiled(X), model.predict_proba(X))
    compiled(X[:1] * np.inf, status=-1)


def test_labels_and_names_stay_text(tmp_path):
    labels = sorted([*AWKWARD, "", "'", "??=\\\n", "é1\x017\r", "x'?" * 2000, '"}; int main;'])
    model = fastmlp.MLPClassifier(hidden_layer_sizes=()).partial_fit(np.eye(len(labels)), labels, classes=labels)
    model.feature_names_in_ = np.array(labels[::-1], object)
    compiled = Compiled(model, tmp_path)
    assert compiled.texts("labels", len(labels)) == labels
    assert compiled.texts("columns", len(labels)) == labels[::-1]


def test_two_models_link_into_a_program_that_stays_in_bounds(tmp_path):
    (table, X), (pictures, images) = fitted("two targets"), fitted("ImageClassifier")
    to_c(table, tmp_path / "2024 prices.c")
    to_c(pictures, tmp_path / "int.c")
    row = ", ".join(map(repr, X.apply(as_days).astype(float).iloc[0].tolist())).replace("nan", "NAN")
    (tmp_path / "main.c").write_text(f"""
        #include <stdio.h>
        #include "2024 prices.c"
        #define INT_DECLARATIONS_ONLY
        #include "int.c"
        int main(void) {{
            static int_work work;
            double row[MODEL_2024_PRICES_INPUTS] = {{{row}}};
            float picture[INT_INPUTS] = {{{str(images[0].ravel().tolist())[1:-1]}}}, p[INT_OUTPUTS];
            float q[MODEL_2024_PRICES_OUTPUTS];
            if (model_2024_prices_predict(row, q) || int_predict_with(picture, p, &work)) return 1;
            printf("%s|%s", model_2024_prices_labels[model_2024_prices_class(q, 1)], int_labels[int_class(p, 0)]);
            return 0;
        }}\n""")
    run(
        *COMPILER,
        "-fsanitize=address,undefined",
        *(tmp_path / name for name in ("main.c", "int.c")),
        "-o",
        tmp_path / "a",
        "-lm",
    )
    printed = run("env", "ASAN_OPTIONS=detect_leaks=0", "UBSAN_OPTIONS=halt_on_error=1", tmp_path / "a").decode()
    assert printed == f"{table.predict(X[:1])[0, 1]}|{pictures.predict(images[:1])[0]}"


def test_the_words_that_training_took_as_missing_are_missing_in_c(tmp_path, rng):
    X = pd.DataFrame({"size": rng.choice([1, 2, 3, -999], 300), "zone": rng.choice(["EU", "AS", "NA", "Unsure"], 300)})
    X.to_csv(tmp_path / "rows.csv", index=False)
    table = read_table(tmp_path / "rows.csv", ReadOptions(missing=["-999", "unsure"]))
    y = X["size"].clip(0) + X.zone.factorize()[0]
    model = fastmlp.TabularRegressor("fast", hidden=(6,), epochs=8, random_state=0).fit(table, y)
    assert_agree(Compiled(model, tmp_path)(X), model.predict(table)[:, None])


def test_no_text_takes_the_reading_of_a_cell_out_of_bounds(tmp_path):
    to_c(fitted("every kind of input")[0], tmp_path / "m.c")
    (tmp_path / "main.c").write_text(r"""
        #include <stdlib.h>
        #include "m.c"
        int main(void) {
            static const char bytes[] = "  \tgGoOdDp179\303\251\211\237\346\227\245\360\200\377";
            for (int trial = 0; trial < 3000; trial++) {
                const int length = rand() % 60;
                char *text = calloc(length + 1, 1);
                double x[M_INPUTS] = {0}, y[M_OUTPUTS];
                for (int i = 0; i < length; i++) text[i] = bytes[rand() % (sizeof bytes - 1)];
                if (m_set_text(x, "notes", text) || m_set_text(x, "product", text) || m_predict(x, y)) return 1;
                for (int i = 0; i < M_INPUTS; i++) x[i] = trial % 2 ? -1e30 * trial : 0.7 * trial * trial;
                m_predict(x, y);
                free(text);
            }
            return 0;
        }
""")
    run(*COMPILER, "-fsanitize=address,undefined", tmp_path / "main.c", "-o", tmp_path / "a", "-lm")
    run("env", "ASAN_OPTIONS=detect_leaks=0", "UBSAN_OPTIONS=halt_on_error=1", tmp_path / "a")


def test_the_stack_is_stated_and_does_not_grow_with_the_inputs(tmp_path):
    compiled = Compiled(fastmlp.Network([20_000, 4, 4, 4, 4, 2], input_scale=0.5), tmp_path)
    assert f"about {compiled.number('work_bytes')} bytes, on the stack" in compiled.source
    assert compiled.number("work_bytes") == 4 * (4 + 4 + 2)
    assert re.findall("#include.*", compiled.source) == ["#include <math.h>"]
    assert "alloc" not in compiled.source


def test_a_decimal_comma_locale_changes_no_file(tmp_path):  # neural-api 22
    (tmp_path / "source").write_text('LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n')
    (tmp_path / "letters").write_text("CHARMAP\n<U0000>..<U007F> \\x00\nEND CHARMAP\n")
    # It complains of the categories that are left out, and writes the locale all the same.
    subprocess.run(
        ["localedef", "-c", "-i", "./source", "-f", "./letters", "./comma"], cwd=tmp_path, capture_output=True
    )
    fastmlp.save(fitted("numeric table")[0], tmp_path / "model")
    run_python(
        f"""
        import locale, os, fastmlp
        from fastmlp.export.c_file import to_c
        from fastmlp.export.onnx_file import to_onnx
        os.chdir({str(tmp_path)!r})
        def files():
            for write in (fastmlp.save, to_c, to_onnx):
                write(fastmlp.load("model"), "written")
                yield open("written", "rb").read()
        before = list(files())
        locale.setlocale(locale.LC_NUMERIC, "comma")
        assert locale.str(3.7) == "3,7" and list(files()) == before
        """,
        LOCPATH=str(tmp_path),
    )


def test_the_manuals_program_prints_its_label(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks("export", "python"), {})
    Path("main.c").write_text(blocks("export", "c"), encoding="utf-8")
    run(*COMPILER, "main.c", "-lm")
    assert run("./a.out") == b"small\n"
