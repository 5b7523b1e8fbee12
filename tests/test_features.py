"""What the table models learn from text, codes, trends and awkward targets, and what they must not learn."""

import re
import time

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

import fastmlp
from fastmlp import TabularClassifier, TabularRegressor
from fastmlp.data.dataset import Labelled
from fastmlp.data.tables import Column, table_from_frame, table_from_frame_like
from fastmlp.engines.normal_equations import SparseDesign
from fastmlp.estimators.tabular import cache_rows, partitioned, preparation, selection
from fastmlp.estimators.tabular.preparation import TableSettings, prepare_in_memory, usable_rows
from fastmlp.features import words
from fastmlp.features.categories import Categories
from fastmlp.features.ridge import ridge

pytestmark = pytest.mark.filterwarnings("ignore::fastmlp.model.NewDataWarning")
QUICK = {"preset": "fast", "random_state": 0, "n_jobs": 1}
SHORT = QUICK | {"epochs": 8}
LATIN = "abcdefghijklmnopqrstuvwxyz"
HAN = "".join(map(chr, range(0x4E00, 0x4F00)))


def sentences(rows, rng, letters=LATIN, space=" ", classes=2):
    """Each holds one of its class's three words among others."""
    length = 6 if space else 2
    vocabulary = np.array(["".join(rng.choice(list(letters), length)) for _ in range(150)])
    y = rng.integers(0, classes, rows)
    chosen = np.column_stack([rng.integers(3 * classes, 150, (rows, 4)), 3 * y + rng.integers(0, 3, rows)])
    return pd.DataFrame({"note": [space.join(row) for row in vocabulary[rng.permuted(chosen, axis=1)]]}), y


def products(levels, each, rng):
    codes = rng.permutation(np.repeat(np.arange(levels), each))
    y = rng.standard_normal(levels)[codes] + 0.2 * rng.standard_normal(len(codes))
    return pd.DataFrame({"product": [f"P{code}" for code in codes]}), y


def prepared(X, y, groups=None, time=None, **parameters):
    settings = TableSettings.of(TabularRegressor(**parameters).get_params(), classifies=False)
    return prepare_in_memory(usable_rows(table_from_frame(X), y, None, groups, time, False)[0], settings)


@pytest.mark.parametrize(("letters", "space", "classes"), [(LATIN, " ", 2), ("абвгдежзиклмн", " ", 7), (HAN, "", 2)])
def test_text_is_learned_in_any_script(letters, space, classes, rng):
    X, y = sentences(800, rng, letters, space, classes)
    model = TabularClassifier(**SHORT).fit(X[:600], y[:600])
    assert model.model_.table.kinds == {"note": "text"}
    assert model.score(X[600:].assign(note=X.note.str.upper()), y[600:]) > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_a_term_is_present_exactly_where_it_is_a_piece_of_the_text(seed, monkeypatch):
    monkeypatch.setattr(words, "LETTERS_AT_ONCE", 64)
    rng = np.random.default_rng(seed)
    texts = ["".join(rng.choice(list("abAßİ語😀  \t"), rng.integers(1, 25))).strip() or None for _ in range(120)]
    column = table_from_frame(pd.DataFrame({"x": texts})).columns[0]
    found = words.Words.of(column, 10_000)
    folded = [" " + "".join(map(words.fold_letter, text or "")) + " " for text in texts]
    present = np.array([[term in text for term in found.terms] for text in folded])
    assert present.sum(axis=0).min() >= 2
    assert max(map(len, found.terms)) > words.MAX_RUN
    expected = present * found.rarities
    expected /= np.maximum(np.linalg.norm(expected, axis=1, keepdims=True), 1e-9)
    np.testing.assert_allclose(found.design(column).toarray(), expected, atol=1e-6)
    found.table = rng.standard_normal((len(found.terms), 2)).astype(np.float32)
    np.testing.assert_allclose(found.values(column), expected @ found.table, atol=1e-5)


def test_a_few_rows_of_a_long_column_cost_only_their_own_levels(monkeypatch):
    respelled = []
    monkeypatch.setattr(Categories, "_respelled", lambda self, text: respelled.append(text) or self.other_code)
    column = Column("x", "text", np.array([5, -1, 2, 5]), tuple(f"id {number}" for number in range(1000)))
    assert Categories("x", ["id 9", "id 5"], True, True, 2).codes(column).tolist() == [1, 3, 2, 1]
    assert respelled == ["id 2"]


def test_the_ridge_regression_is_scikit_learns(rng):
    design = scipy.sparse.random_array((200, 30), density=0.2, rng=rng, format="csr", dtype=np.float32)
    Y = rng.standard_normal((200, 3)).astype(np.float32)
    weights = rng.integers(0, 3, (200, 7)).astype(np.float32)
    penalties = np.arange(1, 8, dtype=np.float32)
    fits = ridge(SparseDesign([design[:70], design[70:]]), Y, weights, penalties)
    for fit, own, penalty in zip(fits, weights.T, penalties, strict=True):
        expected = Ridge(penalty, fit_intercept=False).fit(design.toarray(), Y, own).coef_.T
        np.testing.assert_allclose(fit, expected, atol=0.02)


def test_serial_numbers_and_idle_text_are_left_out_unless_named(rng):
    X, _ = sentences(400, rng)
    X = X.assign(serial=[f"order {row:04}" for row in range(400)], x=rng.random(400))
    y = np.arange(400.0)  # as in a sorted file
    assert set(prepared(X, y).description.encoder.left_out) == {"note", "serial"}
    assert prepared(X, y, text=["Note"]).description.encoder.kinds["note"] == "text"


def test_the_file_holds_nothing_that_only_one_row_has(rng, tmp_path):
    X, y = sentences(600, rng)
    shops = rng.integers(0, 60, 600)
    X = X.assign(shop=[f"shop{shop}" for shop in shops])
    X.loc[7] = [X.note[7] + " zq9xj7w", "lonelyshop"]
    model = TabularRegressor(**SHORT).fit(X, y + shops % 3)
    assert model.model_.table.kinds == {"note": "text", "shop": "category"}
    fastmlp.save(model, tmp_path / "m")
    assert not re.search(rb"q9x|xj7|lonely", (tmp_path / "m").read_bytes())
    np.testing.assert_array_equal(fastmlp.load(tmp_path / "m").predict(X), model.predict(X))


def test_thousands_of_rare_levels_do_nearly_as_well_as_their_means(rng):
    X, y = products(1500, 6, rng)
    means = pd.Series(y[:7200]).groupby(X["product"][:7200]).mean().reindex(X["product"][7200:]).fillna(0)
    model = TabularRegressor(**SHORT).fit(X[:7200], y[:7200])
    assert model.score(X[7200:], y[7200:]) > 1 - np.mean((means - y[7200:]) ** 2) / y[7200:].var() - 0.03


def test_a_pair_of_columns_is_learned_and_only_pairs_that_recur_are_kept(rng):
    first, second = rng.integers(0, 30, (2, 6000))
    y = rng.standard_normal((30, 30))[first, second] + first % 2 + second % 2
    X = pd.DataFrame({"a": [f"a{each}" for each in first], "b": [f"b{each}" for each in second]})
    model = TabularRegressor(**SHORT).fit(X[:5000], y[:5000])
    assert model.score(X[5000:], y[5000:]) > 0.85
    (pair,) = [each for each in model.model_.table.encoder.lookups if len(each.keys)]
    assert len(pair.keys) == (X[:5000].value_counts() >= 2).sum()


@pytest.mark.parametrize("grouped", [False, True])
def test_no_learned_input_depends_on_the_targets_of_its_own_fold_or_of_the_validating_one(grouped, rng):
    X, y = sentences(500, rng)
    X = X.assign(shop=[f"s{shop}" for shop in rng.integers(0, 40, 500)])
    groups = np.arange(500) // (5 if grouped else 1)
    named = {"categorical": ["shop"], "text": ["note"]}
    before = prepared(X, y, groups, **named).rows
    folds = (before.ranks * 5).astype(int)
    assert (pd.Series(folds).groupby(groups).nunique() == 1).all()
    changed = y.copy()
    changed[folds == 2] = rng.permutation(y[folds == 2])
    after = prepared(X, changed, groups, **named).rows

    def likeness(rows, fold):
        return min(
            np.corrcoef(a, b)[0, 1]
            for a, b in zip(before.learned[rows, fold].T, after.learned[rows, fold].T, strict=True)
        )

    # Only the amounts of smoothing, a number for each column, are chosen on all rows.
    assert likeness(slice(None), 2) > 0.99
    assert likeness(folds == 2, 0) > 0.99
    assert likeness(folds == 1, 0) < 0.9


def test_a_label_that_is_random_for_each_group_is_not_thought_to_be_learned(rng):
    patients = np.repeat(np.arange(100), 6)
    X = pd.DataFrame({"patient": [f"p{each}" for each in patients], "height": rng.random(100)[patients]})
    y = rng.standard_normal(100)[patients]
    widths = {}
    for groups in ("patient", None):
        low, high = TabularRegressor(**SHORT).fit(X, y, groups=groups).predict_interval(X)
        widths[groups] = np.mean(high - low)
    assert widths["patient"] > 2.4 > 1.5 > widths[None]


def test_time_makes_the_first_fold_the_latest_rows_and_each_fold_one_stretch(rng):
    X = pd.DataFrame({"day": rng.permutation(200), "x": rng.random(200)})
    folds = (prepared(X, X.x, time="day").rows.ranks * 5).astype(int)
    assert folds[np.argsort(X.day)].tolist() == np.repeat([1, 2, 3, 4, 0], 40).tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": [1] * 30}, "at least 2 groups"),
        ({"groups": [1, 2]}, "30 values"),
        ({"time": "kind"}, "dates or numbers"),
        ({"time": "dat"}, "no column 'dat'"),
        ({"text": ["x"]}, "no text"),
        ({"text": ["kind"], "categorical": ["kind"]}, "both"),
        ({"time_limit": 0}, "seconds above 0"),
    ],
)
def test_wrong_options_are_named(options, message, rng):
    X = pd.DataFrame({"x": rng.random(30), "kind": ["a", "b"] * 15})
    of_fit = {name: options.pop(name) for name in ("groups", "time") if name in options}
    with pytest.raises(ValueError, match=message):
        TabularRegressor(**options).fit(X, X.x, **of_fit)


def test_whole_numbers_are_found_to_be_codes_quantities_or_both(rng):
    X = pd.DataFrame(rng.integers(0, 150, (3000, 3)), columns=["store", "size", "floor"])
    y = rng.standard_normal(150)[X.store] + X["size"] / 40 + X.floor / 30 + 0.7 * rng.standard_normal(150)[X.floor]
    model = TabularRegressor(**SHORT).fit(X[:2500], y[:2500])
    encoder = model.model_.table.encoder
    assert encoder.measured == ["size", "floor"]
    assert [each.column for each in encoder.categories] == ["store", "floor"]
    assert model.score(X[2500:], y[2500:]) > 0.95
    assert prepared(X, y, categorical=[1]).description.encoder.kinds["size"] == "category"


def test_with_no_hidden_layer_it_is_least_squares_or_logistic_regression(rng):
    X = pd.DataFrame(
        {"a": rng.lognormal(0, 2, 600), "b": rng.normal(1e3, 1, 600), "kind": rng.choice(list("xyz"), 600)}
    )
    y = X.a / 20 - X.b + 1e3 + (X.kind == "x") + rng.standard_normal(600)
    weights = rng.integers(1, 4, 600)
    plain = pd.get_dummies(X.assign(b=X.b - 1e3), drop_first=True)
    expected = LinearRegression().fit(plain, y, weights).predict(plain.assign(b=plain.b + 30))
    actual = TabularRegressor(hidden=()).fit(X, y, weights).predict(X.assign(b=X.b + 30))
    np.testing.assert_allclose(actual, expected, atol=1e-3)
    classes = np.digitize(y, [0, 1])
    expected = LogisticRegression(C=1e9, tol=1e-9, max_iter=5000).fit(plain, classes).predict_proba(plain)
    np.testing.assert_allclose(TabularClassifier(hidden=()).fit(X, classes).predict_proba(X), expected, atol=2e-3)


@pytest.mark.parametrize(
    ("shape", "far_away"),
    [(lambda x: 3 * x + 5, 875), (lambda x: -3 * x, -870), (lambda x: 3 * np.minimum(x, 70), 210)],
)
def test_a_trend_is_carried_on_only_where_the_outer_rows_follow_it(shape, far_away, rng):
    X = pd.DataFrame({"x": rng.uniform(0, 100, 300), "other": rng.random(300)})
    model = TabularRegressor(**QUICK).fit(X, shape(X.x) + 3 * rng.standard_normal(300))
    assert model.predict(pd.DataFrame({"x": [290], "other": [0.5]})) == pytest.approx([far_away], rel=0.05)


@pytest.mark.parametrize(
    "grows", [lambda t, season: 100 + 0.1 * t + season, lambda t, season: 1.001**t * (100 + season)]
)
def test_seasons_and_growth_go_on_after_the_last_date(grows, rng):
    t = np.arange(730)
    X = pd.DataFrame({"day": pd.Timestamp("2022-03-01") + pd.to_timedelta(t, "D")})
    y = grows(t, 30 * np.sin(t / 58.13) + 10 * (X.day.dt.day_of_week > 4)) + 2 * rng.standard_normal(730)
    assert TabularRegressor(**QUICK).fit(X[:547], y[:547]).score(X[547:], y[547:]) > 0.85


def test_a_target_over_five_orders_of_magnitude_has_small_relative_errors(rng):
    X = 10 ** rng.uniform(0, 5, (800, 1))
    predictions = TabularRegressor(**QUICK).fit(X[:500], 0.03 * X[:500, 0]).predict(X[500:])
    assert np.median(np.abs(predictions / (0.03 * X[500:, 0]) - 1)) < 0.05


def test_counts_are_never_negative_and_add_up(rng):
    X = rng.standard_normal((3000, 3))
    y = rng.poisson(0.3 * np.maximum(X[:, 0], 0))
    predictions = TabularRegressor(**SHORT).fit(X, y).predict(np.vstack([X, [-50, 0, 0]]))
    assert predictions.min() >= 0
    assert predictions.sum() == pytest.approx(y.sum(), rel=0.04)


def test_a_wild_target_is_named_and_harms_no_other_row_but_a_long_tail_is_kept(rng):
    X = rng.standard_normal((800, 2))
    y = 50 + 3 * X[:, 0]
    given = pd.Series(np.r_[100_000, y[1:600]], name="cost")
    with pytest.warns(UserWarning, match="'cost' has 1 value: 100,000"):
        model = TabularRegressor(**QUICK).fit(X[:600], given)
    assert model.score(X[600:], y[600:]) > 0.95
    assert given[0] == 100_000
    for tail in (rng.lognormal(0, 3, 800), np.where(np.arange(800) < 3, 1e5, 0)):
        assert not prepared(X, tail).description.wild


def test_class_weights_pull_the_probabilities():
    X = np.arange(400)[:, None] // 200
    y = np.where(np.arange(400) % 10, "usual", "rare")
    for class_weight, expected in (("balanced", 0.5), ({"rare": 3}, 0.25)):
        model = TabularClassifier(**QUICK, class_weight=class_weight).fit(X, y)
        assert model.predict_proba([[1]])[0, 0] == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize("as_given", [list, lambda labels: pd.Series(labels, dtype="Int64")])
def test_long_whole_labels_beside_a_gap_stay_apart(as_given):
    labels = [10**17 + 1, 10**17 + 2] * 10 + [np.nan if as_given is list else None]
    model = TabularClassifier("fast", epochs=1).fit(np.arange(21.0)[:, None], as_given(labels))
    assert model.classes_.tolist() == labels[:2]


def test_spare_time_goes_to_further_recipes_and_the_model_stays_small(monkeypatch, rng):
    """Each look at the clock takes a second."""
    ticks = iter(range(10**6))
    began = time.monotonic()
    monkeypatch.setattr(selection, "monotonic", lambda: began + next(ticks))
    tasks = []
    task_of = selection.ModelSelection._task
    monkeypatch.setattr(selection.ModelSelection, "_task", lambda *given: tasks.append(task_of(*given)) or tasks[-1])
    X = rng.random((20, 2))
    model = TabularRegressor(**QUICK, hidden=4, time_limit=60).fit(X, X[:, 0])
    assert 54 < next(ticks) < 66
    assert len(tasks) > 2 * selection.MAX_BLENDED >= len(model.networks_)
    assert tasks[-1].seconds < 5 < tasks[7].seconds


@pytest.mark.parametrize("by", [None, "groups", "time"])
def test_cached_pieces_learn_levels_and_text_from_more_than_their_sample(by, monkeypatch, rng):
    monkeypatch.setattr(preparation, "LARGE_ROWS", 1000)
    X, y = products(500, 12, rng)
    notes, moods = sentences(6000, rng)
    X = X.assign(note=notes.note)
    y = y + moods
    schema = table_from_frame(X).schema

    def piece(start, stop):
        structure = {by: np.arange(start, stop) // 10 * (1.0 if by == "time" else 1)} if by else {}
        return Labelled(table_from_frame_like(X[start:stop], schema, X.columns), [y[start:stop]], **structure)

    model = TabularRegressor(**SHORT)
    cached = cache_rows(model, piece(0, 1000), lambda: (piece(start, start + 1000) for start in range(0, 5000, 1000)))
    assert cached.size == 5000
    assert model.fit(cached, None).score(X[5000:], y[5000:]) > 0.88


def test_a_huge_target_is_learned_and_explained_or_else_refused(rng):
    X = rng.random((60, 1))
    model = TabularRegressor(**QUICK).fit(X, 1e60 * X[:, 0])
    np.testing.assert_allclose(model.explain(X).contributions / 1e60, X - X.mean(), atol=0.05)
    with pytest.raises(ValueError, match="divide it by a power of ten"):
        model.fit(X, 1e200 * X[:, 0])


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_partitions_beyond_the_sample_learn_levels_and_text_on_a_cluster(monkeypatch, rng):
    import dask.dataframe as dd
    from distributed import Client, LocalCluster
    from test_cluster import LOOPBACK

    monkeypatch.setattr(partitioned, "MIN_SAMPLED", 2000)
    monkeypatch.setattr(partitioned, "MAX_LEARNED_ROWS", 2000)
    X, y = products(200, 20, rng)
    notes, moods = sentences(4000, rng)
    X = X.assign(note=notes.note, visit=np.arange(4000) // 4 * 0.5)
    y = y + moods
    with LocalCluster(n_workers=1, processes=False, **LOOPBACK) as cluster, Client(cluster) as client:
        model = TabularRegressor(**SHORT).fit(dd.from_pandas(X[:3500], 3), y[:3500], groups="visit", client=client)
    assert model.model_.table.encoder.profile.rows < 2100
    assert model.score(X[3500:], y[3500:]) > 0.88
