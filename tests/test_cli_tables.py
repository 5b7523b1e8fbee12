import csv
import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from helpers import run_python, write_idx_folder
from test_tabular import houses

import fastmlp
from fastmlp.cli.commands import app
from fastmlp.data.tables import read_table

FAST = ("--preset", "fast", "-o", "m")


@pytest.fixture
def sheet(tmp_path):
    X, y = houses(150)
    X.assign(price=y).to_csv(tmp_path / "houses.csv", index=False)
    return "houses.csv"


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


def test_train_says_what_it_understood_and_scores_unseen_rows(cli, sheet):
    status, out, err = cli("train", sheet, "--target", "PRICE", "--drop", "built", "--json", *FAST)
    report = json.loads(out)
    assert status == 0
    assert (report["rows"], report["tests"]["later"]["rows"], report["tests"]["random"]["rows"]) == (150, 30, 24)
    assert report["test"]["rmse"] < report["baseline"]["rmse"] / 2
    for words in ("150 rows", "1 date", "(as asked): built", "(an id): 'House ID'", "regression on price", "all 150"):
        assert words in err
    assert "House ID (an id)" in cli("inspect", "m")[1]


def test_a_number_that_stands_for_no_value_is_pointed_out_and_the_advice_works(cli, rng):
    level = rng.normal(10, 2, 200).round(2)
    frame = pd.DataFrame({"level": level, "rain": np.where(level > 9, 0, level + 50), "y": level * 2})
    frame.loc[:19, ["level", "y"]] = -200
    frame.to_csv("a.csv", index=False)
    command = ("train", "a.csv", "--target", "y", "--epochs", 1, *FAST)
    (note,) = [line for line in cli(*command)[2].splitlines() if "stands for no value" in line]
    assert note.startswith("-200 is common in y, level, and far")
    assert "stands for no value" not in cli(*command, *note.rstrip(".").split()[-2:])[2]


def test_export_takes_its_format_from_the_files_name(cli, tmp_path):
    fastmlp.save(fastmlp.Network([2, 1]), "m")
    assert cli("export", "m", "-o", "m.c")[0] == 0
    assert "m_predict" in (tmp_path / "m.c").read_text(encoding="utf-8")
    assert "end it in .onnx or .c" in cli("export", "m", "-o", "m.out")[2]


@pytest.mark.parametrize("name", list(app.commands))
def test_help_names_every_option_once(cli, name):
    status, out, _ = cli(name, "--help")
    assert status == 0
    for option in app.commands[name].params:
        if option.opts[0].startswith("--"):
            assert len(re.findall(rf"^  (?:-\w, )?{option.opts[0]} ", out, re.MULTILINE)) == 1


def test_a_named_test_file_is_scored_as_evaluate_would(cli, sheet, tmp_path):
    X, y = houses(40, seed=1)
    X.assign(price=y).iloc[:, ::-1].to_csv(tmp_path / "next.csv", index=False, sep=";", decimal=",")
    report = json.loads(cli("train", sheet, "--target", "price", "--test", "next.csv", "--json", *FAST)[1])
    assert json.loads(cli("evaluate", "m", "next.csv", "--json")[1]) == report["test"]
    assert list(report["test"]) == ["rows", "rmse", "r2", "margins", "baseline"]
    assert report["test"]["rmse"] == pytest.approx(np.sqrt(np.mean((fastmlp.load("m").predict(X) - y) ** 2)), rel=1e-4)


def test_every_input_row_gets_its_output_row(cli, tmp_path):
    lines = [f"{number},{'=cmd()' if number > 20 else '+1'}" for number in range(40)]
    (tmp_path / "a.csv").write_text("\n".join(["x,label", *lines, "41,"]))
    assert "1 row has no target" in cli("train", "a.csv", "--target", "label", *FAST)[2]
    (tmp_path / "b.csv").write_text("Next month\n\nname,X\n@home,-3\n,\n007,39\n\n\n")
    table = rows_of(cli("predict", "m", "b.csv", "--keep", "name", "--keep", "x", "--probabilities")[1])
    assert [row[:3] for row in table] == [
        ["name", "x", "prediction"],
        ["'@home", "-3", "+1"],
        [""] * 3,
        ["007", "39", "'=cmd()"],
    ]
    assert table[0][3:] == ["probability_+1", "probability_=cmd()"]
    assert len(rows_of(cli("predict", "m", "b.csv", "b.csv")[1])) == 7
    for name in ("p.xlsx", "p.parquet"):
        status, _, err = cli("predict", "m", "b.csv", "-o", name)
        assert (status, err.splitlines()[-1]) == (0, f"Wrote {name}.")
        assert read_table(name).as_typed("prediction").levels == ("+1", "=cmd()")


@pytest.mark.parametrize(
    ("values", "options", "words"),
    [
        (["1", "2", "3", "2.0"], [], "3 classes (1, 2, 3)"),
        (["1", "2", "3"], ["--task", "regression"], "regression"),
        (["007", "010"], [], "(007, 010)"),
        (["0.5", "1.5", "2.5"], [], "regression"),
        (list(map(str, range(12))), [], "regression"),
        (list(map(str, range(12))), ["--task", "Classification"], "12 classes"),
    ],
)
def test_the_task_is_inferred_and_can_be_named(values, options, words, cli, tmp_path):
    (tmp_path / "a.csv").write_text("\n".join(["x,y", *(f"{n},{values[n % len(values)]}" for n in range(48))]))
    assert words in cli("train", "a.csv", "--target", "y", "--epochs", 1, *options, *FAST)[2]
    assert cli("evaluate", "m", "a.csv")[0] == 0


def test_a_column_that_gives_the_target_away_is_named(cli, tmp_path):
    X, y = houses(150)
    X.assign(price=y, tax=np.sqrt(y), dear=y > y.median()).to_csv(tmp_path / "a.csv", index=False)
    for target, givers in (("price", "tax"), ("dear", "price, tax")):
        assert f"by any one of: {givers}. " in cli("train", "a.csv", "--target", target, "--epochs", 1, *FAST)[2]


def test_several_targets_get_a_column_each(cli, sheet):
    for targets in (["price", "area"], ["town", "garden"]):
        assert cli("train", sheet, "--target", targets[0], "--target", targets[1], "--epochs", 2, *FAST)[0] == 0
        assert rows_of(cli("predict", "m", sheet)[1])[0] == [f"prediction_{name}" for name in targets]
        assert cli("evaluate", "m", sheet)[0] == 0


def test_a_model_fitted_in_python_reads_files(cli, sheet):
    X, y = houses(150)
    model = fastmlp.TabularRegressor("fast", epochs=5).fit(X, y)
    fastmlp.save(model, "m")
    assert json.loads(cli("evaluate", "m", sheet, "--json")[1])["r2"] == pytest.approx(model.score(X, y), abs=1e-5)


def test_a_renamed_category_is_named(cli, sheet, tmp_path):
    cli("train", sheet, "--target", "price", "--epochs", 1, *FAST)
    text = (tmp_path / sheet).read_text()
    (tmp_path / "next.csv").write_text(text.replace("Cork", "Corcaigh").replace("Bath", "BATH"))
    for command in ("predict", "evaluate"):
        assert "not learned" not in cli(command, "m", sheet)[2]
        assert f"In 'town', {text.count('Cork')} of 150 rows have" in (err := cli(command, "m", "next.csv")[2])
        assert "such as 'Corcaigh'" in err


def test_numbers_in_another_unit_are_named(cli, sheet, tmp_path):
    cli("train", sheet, "--target", "price", "--epochs", 1, *FAST)
    X, _ = houses(20, seed=1)
    X.assign(area=X.area * 10.76).to_csv(tmp_path / "feet.csv", index=False)
    assert "Warning" not in cli("predict", "m", sheet)[2]
    assert "Warning: In 'area', the values are unlike" in cli("predict", "m", "feet.csv")[2]


def test_sums_beside_the_table_are_not_needed_to_predict(cli, tmp_path):
    beside = {0: "Mean,101", 1: "Most,200"}
    (tmp_path / "a.csv").write_text("x,y,,\n" + "".join(f"{n},{2 * n},{beside.get(n, ',')}\n" for n in range(100)))
    err = cli("train", "a.csv", "--target", "y", "--epochs", 1, *FAST)[2]
    assert "Columns used: 1 numeric (x)." in err
    assert "(nearly empty): 'unnamed (2)'" in err
    (tmp_path / "b.csv").write_text("x\n3\n")
    assert cli("predict", "m", "b.csv")[0] == 0
    (tmp_path / "b.csv").write_text("town\n3\n")
    assert "add it with empty cells" in cli("predict", "m", "b.csv")[2]


def test_a_prediction_has_the_digits_that_the_model_knows(cli, tmp_path):
    for start, most_digits in ((0, 9), (1_700_000_000, 17)):
        (tmp_path / "a.csv").write_text("\n".join(["x,y", *(f"{n},{start + 2 * n + 1}" for n in range(40))]))
        cli("train", "a.csv", "--target", "y", "--epochs", 2, *FAST)
        printed = cli("predict", "m", "a.csv")[1].split()[1:]
        assert max(len(each.replace(".", "").lstrip("-0")) for each in printed) <= most_digits
        np.testing.assert_allclose(np.float64(printed), fastmlp.load("m").predict(np.c_[:40]), rtol=0, atol=1e-4)


def test_each_refusal_names_an_option_that_gets_past_it(cli, tmp_path):
    rows = (f"{'tbc' if n == 5 else n};0{n % 9 + 1}/02/2024;{100 + 3 * n}.500" for n in range(40))
    (tmp_path / "a.csv").write_text("\n".join(["area;sold;price", *rows]))
    train, options = ("train", "a.csv", "--target", "price", "--epochs", 1, *FAST), []
    for option in ("--missing 'tbc'", "--dates dmy", "--decimal comma"):
        status, _, err = cli(*train, *options)
        assert status == 1
        assert option in err
        options += option.replace("'", "").split()
    assert "from 100,500 to 217,500" in cli(*train, *options)[2]
    for command in ("predict", "evaluate"):
        assert cli(command, "m", "a.csv", "--missing", "TBC")[0] == 0


@pytest.mark.parametrize("task", [[], ["--task", "regression"]])
def test_numbers_in_doubt_do_not_become_classes(task, cli, tmp_path):
    (tmp_path / "a.csv").write_text("\n".join(["x,y", *(f'{n},"{n % 12 + 1},500"' for n in range(60))]))
    status, _, err = cli("train", "a.csv", "--target", "y", *task, *FAST)
    assert status == 1
    assert "line 2, column 'y': '1,500' may have a decimal comma" in err


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ("Yes Yes yes YES No No NO", ["No", "Yes"]),
        ("Y Y y N N n", ["N", "Y"]),
        ("a A b B y Y", ["A", "B", "Y", "a", "b", "y"]),
        ("AA Aa aa", ["AA", "Aa", "aa"]),
        ("AABB AaBb aabb", ["AABB", "AaBb", "aabb"]),
    ],
)
def test_a_word_in_another_letter_case_is_the_same_class(labels, classes, cli, tmp_path):
    (tmp_path / "a.csv").write_text("\n".join(["x,y", *(f"{n},{y}" for n, y in enumerate(labels.split() * 8))]))
    err = cli("train", "a.csv", "--target", "y", "--epochs", 1, *FAST)[2]
    assert fastmlp.load("m").classes_.tolist() == classes
    assert ("counts as" in err) == (len(classes) == 2)
    (tmp_path / "b.csv").write_text(f"x,y\n1,{labels.split()[2]}\n")
    status, _, err = cli("evaluate", "m", "b.csv")
    assert (status, err) == (0, "")


def test_predictions_are_utf8_whatever_the_code_page(cli, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n" + "1,да\n2,нет\n" * 5, encoding="utf-8")
    cli("train", "a.csv", "--target", "y", "--epochs", 1, *FAST)
    script = """
        import sys
        from fastmlp.cli.main import main
        sys.argv[1:], sys.stdout = ["predict", "m", "a.csv", "--keep", "y"], open("out", "w", encoding="cp1252")
        main()
    """
    run_python(script)
    assert "нет," in (tmp_path / "out").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train houses.csv", "--target. The columns are: House ID, area, town"),
        ("train houses.csv --target prise", "price"),
        ("train houses.csv --target price --drop aera", "area"),
        ("train houses.csv --target price --drop area,town", "repeat the option"),
        ("train houses.csv --target price --dates dm", "Choose from: dmy, mdy, ymd"),
        ("train houses.csv --target sold", "holds dates"),
        ("train houses.csv --target town --task regression", "needs numbers"),
        ("train houses.csv --target country", "only one class"),
        ("train houses.csv --target remarks", "an id"),
        ("train houses.csv --target price --weight town", "must be numbers"),
        ("train houses.csv --target price --preset classic", "unknown preset"),
        ("train houses.csv --target price -o houses.csv", "also an input"),
        ("train digits --target price", "for tables"),
        ("predict m houses.csv -o p.docx", "suffix"),
        ("predict m houses.csv --probabilities", "no probabilities"),
        ("predict m pictures", "no table file"),
    ],
)
def test_a_mistake_is_named(command, message, cli, sheet, tmp_path):
    write_idx_folder(tmp_path / "pictures")
    cli("train", sheet, "--target", "price", "--epochs", 1, *FAST)
    status, out, err = cli(*command.split())
    assert (status, out) == (1, "")
    assert message in err.splitlines()[-1]
