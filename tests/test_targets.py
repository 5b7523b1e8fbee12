import numpy as np
import pytest

from fastmlp.data.tables import Column, ReadOptions, read_table
from fastmlp.data.targets import class_indices, infer_task, is_counts, target_notes, target_values, tidy_labels

CODES = [str(123456789012345670 + digit) for digit in range(3)]


@pytest.fixture
def table_of(tmp_path):
    def read(labels, **options):
        rows = "".join(f"{row},{label}\n" for row, label in enumerate(labels * 4))
        (tmp_path / "t.csv").write_text(f"x,y\n{rows}")
        return read_table(tmp_path / "t.csv", ReadOptions(**options), "y")

    return read


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["NA", "EU", "AS"], None),
        (["1.1", "1.10", "1.2"], None),
        (["1.0", "1.1", "1.10", "1.2", "2.0"], None),
        (CODES, None),
        (["01", "1", "001"], None),
        (["a", "A"], None),
        (["1", "1", "1.0", "+1", "2"], ["1", "1", "1", "1", "2"]),
        (["yes", "yes", "YES", "no", "NA"], ["yes", "yes", "yes", "no", ""]),
    ],
)
def test_labels_stay_as_typed(labels, classes, table_of):
    table = table_of(labels)
    assert infer_task(table.find("y")) == "classification"
    values, known = target_values(table, "y", "classification")
    assert values.tolist() == (classes or labels) * 4
    assert list(map(str, tidy_labels(values[known]))) == list(filter(None, classes or labels)) * 4


def test_codes_can_still_be_amounts(table_of):
    assert target_values(table_of(["1.1", "1.10", "1.2"]), "y", "regression")[0][:3].tolist() == [1.1, 1.1, 1.2]
    assert infer_task(table_of(["1.1", "1.10", "1.05", "2.5"]).find("y")) == "regression"


def test_a_word_taken_as_missing_is_named_with_the_way_to_keep_it(table_of):
    (note,) = target_notes(table_of(["yes", "no", "NA"]), "y")
    assert "--not-missing 'NA'" in note
    kept = table_of(["yes", "no", "NA"], not_missing=["NA"])
    assert (target_notes(kept, "y"), target_values(kept, "y", "classification")[1].all()) == ([], True)


@pytest.mark.parametrize(
    ("classes", "labels", "indices"),
    [
        (["1.1", "1.10"], ["1.10", "1.1", "1.100"], [1, 0, -1]),
        (["1.1", "1.2"], ["1.1", "1.10"], [0, -1]),
        ([0.5, 1.0], ["0.50", "1", "x"], [0, 1, -1]),
        ([int(CODES[0])], CODES, [0, -1, -1]),
        (["007", "8"], [7, 8.0], [0, 1]),
        ([False, True], ["TRUE", "0", "nan"], [1, 0, -1]),
    ],
)
def test_labels_find_their_classes(classes, labels, indices):
    assert class_indices(np.array(classes), np.array(labels, object)).tolist() == indices


@pytest.mark.parametrize(
    ("name", "rows", "expected"),
    [
        ("claims", [900, 80, 15, 4, 1], True),
        ("claims", [900, 80, 15, 0, 1, 2], True),
        ("claims", [449, 359, 144, 38, 8, 2], True),  # Poisson, with a mean of 0.8
        ("claims", [362, 374, 184, 61, 15, 4], True),
        ("claims", [900, 80], False),
        ("grade", [550, 300, 150], False),
        ("grade", [600, 300, 100], False),
        ("grade", [500, 450, 50], False),
        ("grade", [400, 300, 200, 100], False),
        ("grade", [100, 100, 100, 100, 5], False),
        ("grade", [100, 100, 100], False),
        ("grade", [160, 54, 35, 35, 90], False),
        ("grade", [0, 900, 80, 15], False),
        ("class", [900, 80, 15], False),
    ],
)
def test_counts(name, rows, expected):
    column = Column(name, "number", np.repeat(np.arange(len(rows), dtype=float), rows))
    assert (is_counts(column), infer_task(column) == "regression") == (expected, expected)
