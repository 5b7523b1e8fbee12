"""The one check of new rows against what training saw."""

import logging
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fastmlp
from fastmlp.data.tables import table_from_frame
from fastmlp.features import Encoder, left_out_sentences, survey
from fastmlp.model import NewDataWarning, TableInputs
from fastmlp.workflow import write_predictions


def customers(rows, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "tenure": rng.integers(0, 73, rows).astype(float),
            "spent": rng.lognormal(3, 1.5, rows),
            "age": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(40, 10, rows)),
            "contract": rng.choice(["Month-to-month", "One year", "Two year"], rows, p=[0.5, 0.4, 0.1]),
            "town": [f"town {number}" for number in rng.zipf(1.4, rows)],
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
        }
    )


def inputs_of(frame):
    table = table_from_frame(frame)
    return TableInputs(Encoder.fit(table.columns), table.schema, table.names)


@pytest.fixture(scope="module", params=["format 2", "format 1"])
def inputs(request):
    inputs = inputs_of(customers(2000))
    return replace(inputs, encoder=replace(inputs.encoder, profile=None)) if request.param == "format 1" else inputs


def checked(inputs, *pieces):
    check = inputs.new_check()
    for piece in pieces:
        check.add(inputs.read(piece))
    return check


@pytest.mark.parametrize("rows", [1, 3, 30, 5000])
@pytest.mark.parametrize("trained", [40, 2000])
def test_rows_like_trainings_get_no_warning(trained, rows):
    for seed in range(5):
        inputs = inputs_of(customers(trained, seed))
        assert checked(inputs, customers(rows, seed + 100)).warnings() == []


@pytest.mark.parametrize(("factor", "new"), [(1 / 12, "0 to 6 here"), (30, "0 to 2160 here")])
def test_another_unit_is_warned_of_with_both_ranges(inputs, factor, new):
    X = customers(600, 1)
    (warning,) = checked(inputs, X.assign(tenure=X.tenure * factor)).warnings()
    assert "'tenure'" in warning
    assert new in warning
    assert ("0 to 72 in training" if inputs.encoder.profile else "around 3") in warning


@pytest.mark.parametrize("old", ["Month-to-month", "Two year"])
def test_a_renamed_level_is_warned_of_and_a_rare_new_one_is_noted(inputs, old):
    X = customers(1500, 1)
    (warning,) = checked(inputs, X.replace(old, "Flexible")).warnings()
    assert "'contract'" in warning
    assert "'Flexible'" in warning
    X.loc[0, "contract"] = "Ten year"
    assert checked(inputs, X).warnings() == []
    assert any("1 of 1,500 rows has" in note and "'Ten year'" in note for note in checked(inputs, X).notes())


@pytest.mark.parametrize("column", ["tenure", "contract"])
def test_a_column_that_has_lost_its_values_is_refused_but_not_one_piece_of_it(inputs, column):
    X = customers(100, 1)
    emptied = X.assign(**{column: np.nan})
    with pytest.raises(ValueError, match=f"'{column}' is empty in all 200 rows"):
        checked(inputs, emptied, emptied).warnings()
    assert "100 of 200 rows are empty" in checked(inputs, emptied, X).warnings()[0]
    assert checked(inputs, emptied[:1]).warnings() == []
    assert f"'{column}', the row is empty" in checked(inputs, emptied[:1]).notes()[0]


def test_pieces_get_the_messages_of_the_whole(inputs):
    X = customers(900, 1).sort_values("tenure")
    X = X.assign(tenure=X.tenure * 30, contract=X.contract.replace("One year", "Yearly"))
    whole = checked(inputs, X)
    in_pieces = checked(inputs, X[:1], X[1:400], X[400:])
    assert len(whole.warnings()) == 2
    assert (in_pieces.notes(), in_pieces.warnings()) == (whole.notes(), whole.warnings())


def test_later_dates_are_only_noted_and_one_far_number_is_warned_of():
    inputs = inputs_of(customers(2000))
    X = customers(300, 1)
    later = checked(inputs, X.assign(joined=X.joined + pd.Timedelta(days=2000)))
    assert later.warnings() == []
    assert any("300 of 300 rows are outside training's range, 2020-01-01 to 2022-06" in note for note in later.notes())
    (warning,) = checked(inputs, X[:1].assign(tenure=290)).warnings()
    assert "290 here, and 0 to 72 in training" in warning


def survey_answers(rows, seed):
    """Many columns, each with some rare values and a long tail, as real tables have."""
    rng = np.random.default_rng(seed)
    columns = {f"size {number}": rng.lognormal(3, 0.3, rows) for number in range(30)}
    columns |= {f"kind {number}": [f"k{level}" for level in rng.geometric(0.6, rows)] for number in range(30)}
    return pd.DataFrame(columns | {"built": rng.integers(1880, 2011, rows)})


def test_ordinary_rows_of_a_wide_table_get_one_short_note_of_each_kind():
    check = checked(inputs_of(survey_answers(1000, 0)), survey_answers(500, 1))
    assert check.warnings() == []
    assert len(check.notes()) == 2
    assert all(len(note) < 240 and "more columns" in note for note in check.notes())


def test_a_far_value_leads_the_note_and_a_year_has_no_comma():
    X = survey_answers(500, 1)
    X.loc[7, "built"] = 2707
    note = checked(inputs_of(survey_answers(1000, 0)), X).notes()[-1]
    assert note.startswith("In 'built', 1 of 500 rows is outside training's range, 1880 to 2010, as far as 2707;")


def test_every_column_of_a_typed_row_is_named():
    row = customers(1).assign(tenure=80, age=95, contract="Ten year", town="Nowhere", spent=np.nan)
    notes = " ".join(checked(inputs_of(customers(2000)), row).notes())
    assert all(f"'{name}'" in notes for name in ("tenure", "age", "contract", "town", "spent"))


def test_many_warnings_are_all_named_and_are_not_among_the_notes():
    X = survey_answers(500, 1)
    changed = [f"size {number}" for number in range(14)]
    X[changed] *= 100
    check = checked(inputs_of(survey_answers(1000, 0)), X)
    assert all(f"'{name}'" in " ".join(check.warnings()) for name in changed)
    assert not any(f"'{name}'" in " ".join(check.notes()) for name in changed)


def test_of_several_files_a_message_names_its_own(tmp_path):
    X = customers(300)
    model = fastmlp.TabularRegressor("fast", epochs=1).fit(X, X.spent)
    X.to_csv(tmp_path / "good.csv", index=False)
    X.assign(tenure=X.tenure / 12).to_csv(tmp_path / "years.csv", index=False)
    with pytest.warns(NewDataWarning, match=r"years\.csv: In 'tenure'"):
        write_predictions(model, [tmp_path / "good.csv", tmp_path / "years.csv"], tmp_path / "out.csv")


def test_python_warns_and_logs(caplog):
    X = customers(300)
    model = fastmlp.TabularRegressor("fast", epochs=1).fit(X, X.spent)
    with pytest.warns(NewDataWarning, match="tenure"):
        model.predict(X.assign(tenure=X.tenure / 12))
    with caplog.at_level(logging.INFO, "fastmlp"):
        model.predict(X[:1].assign(contract="Ten year"))
    assert "Ten year" in caplog.text


@pytest.mark.parametrize(
    ("levels", "spelling", "meant"),
    [
        (["Month-to-month", "One year"], "month to month", "Month-to-month"),
        (["Month-to-month", "One year"], "ONE_YEAR", "One year"),
        (["Month-to-month", "One year"], "Month–to–month", "Month-to-month"),
        (["São Paulo", "O'Hare"], "Sao Paulo", "São Paulo"),
        (["São Paulo", "O'Hare"], "O’Hare", "O'Hare"),
        ([">50K", "<=50K"], ">50K.", ">50K"),
        (["Yes", "No"], "true", "Yes"),
        (["Yes", "No"], "0", "No"),
        (["007", "A12"], "7", "007"),
        (["007", "A12"], "Ａ-12", "A12"),
        (["A", "B"], "A-", None),
        (["C", "Go"], "C++", None),
        (["12", "x"], "1-2", None),
        (["<5", "x"], ">5", None),
        (["か", "x"], "が", None),
        (["re-sign", "resign"], "re sign", None),
    ],
)
def test_a_value_that_is_plainly_a_level_is_matched_and_no_other(levels, spelling, meant):
    inputs = inputs_of(pd.DataFrame({"x": levels * 10}))
    (categories,) = inputs.encoder.categories
    (code,) = categories.codes(inputs.read(pd.DataFrame({"x": [spelling]})).find("x"))
    assert [*categories.levels, None][code] == meant


def test_every_unused_column_is_named_with_the_next_step():
    X = pd.DataFrame({"id": range(50), "land": "here", "void": np.nan, "code": [f"X{row}" for row in range(50)]})
    with pytest.raises(ValueError, match=r"no column is left.*'id'.*'land'.*'void'.*'code'.*--text"):
        fastmlp.TabularClassifier().fit(X, X.id % 2)
    sentences = left_out_sentences(survey(table_from_frame(X.assign(x=X.id / 7)).columns).left_out)
    assert [sentence.count(". ") for sentence in sentences] == [1] * 4


def test_a_shift_within_the_range_is_told_by_its_shares():
    X = customers(900, 1)
    (warning,) = checked(inputs_of(customers(2000)), X[(X.tenure > 50) | (X.index < 10)]).warnings()
    assert re.search(r"7\d% of them are above 5\d, against 2\d% in training", warning)
    assert "unit" not in warning
