"""Scores, margins, splits and what is noticed in a table, against scikit-learn, SciPy and simulation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from fastmlp.data.dataset import Labelled, open_dataset
from fastmlp.data.tables import table_from_frame
from fastmlp.evaluation import margins, ranking
from fastmlp.evaluation.hashes import row_hashes
from fastmlp.evaluation.sketch import Sketch
from fastmlp.evaluation.splits import cross_validation, one_split
from fastmlp.evaluation.tally import Tally
from fastmlp.model import Classes, Numbers
from fastmlp.workflow import hold_out

TWO = Classes([np.array(["no", "yes"])])


def tallied(head, answers, y, pieces=1, baseline=None, **structure):
    tally = Tally(head)
    rows = Labelled(np.zeros((len(y), 1)), [y], **structure)
    for part in np.array_split(np.arange(len(y)), pieces):
        tally.add([answers[part]], rows.take(part))
    return tally.scores(baseline)


def guesses(rng, rows, share=0.3):
    """Rounded, so that there are ties."""
    truth = rng.random(rows) < share
    chance = (1 / (1 + np.exp(1.5 - 1.5 * truth - rng.standard_normal(rows)))).round(2).clip(0.01, 0.99)
    return np.column_stack([1 - chance, chance]), np.where(truth, "yes", "no")


@pytest.mark.parametrize("pieces", [1, 7])
@pytest.mark.parametrize("threshold", [None, 0.205])
def test_two_classes_score_as_in_scikit_learn(pieces, threshold, rng):
    answers, y = guesses(rng, 900)
    scores = tallied(replace(TWO, threshold=threshold), answers, y, pieces, baseline=[[0.6, 0.4]])
    truth = y == "yes"
    flagged = answers[:, 1] > (threshold or 0.5)
    expected = {
        "accuracy": metrics.accuracy_score(truth, flagged),
        "log_loss": metrics.log_loss(truth, answers),
        "precision": metrics.precision_score(truth, flagged),
        "recall": metrics.recall_score(truth, flagged),
        "auc": metrics.roc_auc_score(truth, answers[:, 1]),
        "average_precision": metrics.average_precision_score(truth, answers[:, 1]),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert scores["margins"].keys() == expected.keys()
    assert scores["baseline"]["log_loss"] == pytest.approx(metrics.log_loss(truth, np.full(900, 0.4)))
    assert scores["baseline"]["accuracy"] == pytest.approx(1 - truth.mean())
    for row in scores["thresholds"]:
        above = answers[:, 1] >= row["threshold"]
        assert (row["caught"], row["false_alarms"]) == ((above & truth).sum(), (above & ~truth).sum())
    best = max(ranking.THRESHOLDS, key=lambda each: metrics.f1_score(truth, answers[:, 1] >= each))
    suggested = metrics.f1_score(truth, answers[:, 1] >= scores["suggested_threshold"])
    assert suggested >= 0.98 * metrics.f1_score(truth, answers[:, 1] >= best)


def test_flagging_every_row_is_not_suggested(rng):
    chances = rng.uniform(0.45, 0.55, 500)
    assert (
        tallied(TWO, np.column_stack([1 - chances, chances]), rng.choice(["no", "yes"], 500))["suggested_threshold"]
        == 0.5
    )


def test_many_classes_score_as_in_scikit_learn(rng):
    y = rng.integers(0, 5, 400)
    answers = rng.dirichlet(np.ones(5), 400) + 0.2 * np.eye(5)[y]
    scores = tallied(Classes([np.arange(5)]), answers / 1.2, y, pieces=3)
    precision, recall, *_ = metrics.precision_recall_fscore_support(y, answers.argmax(axis=1))
    assert (scores["precision"], scores["recall"]) == pytest.approx((precision.mean(), recall.mean()))
    assert [each["recall"] for each in scores["classes"]] == pytest.approx(recall)
    assert [each["predicted_as"] for each in scores["classes"]] == metrics.confusion_matrix(
        y, answers.argmax(1)
    ).tolist()


def test_numbers_far_from_zero_score_as_in_scikit_learn(rng):
    y = 1e9 + rng.standard_normal(500)
    answers = y + 0.5 * rng.standard_normal(500)
    scores = tallied(Numbers(), answers, y, pieces=4, baseline=[[1e9 + 1]])
    assert scores["rmse"] == pytest.approx(metrics.root_mean_squared_error(y, answers))
    assert scores["r2"] == pytest.approx(metrics.r2_score(y, answers))
    assert scores["baseline"]["r2"] == pytest.approx(metrics.r2_score(y, np.full(500, 1e9 + 1)))


def test_labels_are_scored_as_typed():
    head = Classes([np.array(["1.1", "1.10", "123456789012345678"], object)])
    y = np.array(["1.1", "1.10", "123456789012345679"], object)
    assert tallied(head, np.eye(3)[[0, 0, 2]], y)["accuracy"] == pytest.approx(1 / 3)


def test_a_long_ranking_is_kept_in_bounded_memory(monkeypatch, rng):
    monkeypatch.setattr(ranking, "MAX_LEVELS", 1000)
    truth = rng.random(200_000) < 0.5
    chances = 0.5 + (rng.random(200_000) + truth) / 4
    kept = ranking.Ranking()
    for part in np.array_split(np.arange(len(truth)), 10):
        kept.add(chances[part], truth[part] & (part % 3 > 0))
    assert len(kept.levels) < 2**15
    assert kept.scores()["auc"] == pytest.approx(
        metrics.roc_auc_score(truth & (np.arange(200_000) % 3 > 0), chances), 1e-4
    )


def test_students_t_is_that_of_scipy():
    degrees = np.arange(1, 120)
    np.testing.assert_allclose(list(map(margins.student_t, degrees)), stats.t.ppf(0.975, degrees), rtol=0.003)


def test_margins_cover_the_true_scores_19_times_in_20(rng):
    true = tallied(TWO, *guesses(rng, 200_000))
    trials = [tallied(TWO, *guesses(rng, 400)) for _ in range(150)]
    for name in true["margins"]:
        covered = np.mean([abs(each[name] - true[name]) <= each["margins"][name] for each in trials])
        assert 0.89 <= covered < 1 or (name in ("precision", "recall") and covered >= 0.89), name


def test_margins_respect_the_groups(rng):
    groups = np.arange(30).repeat(20)
    covered = {"with": [], "without": []}
    for _ in range(150):
        y = rng.standard_normal(600)
        answers = y + rng.standard_normal(30)[groups]
        for name, given in (("with", groups), ("without", None)):
            scores = tallied(Numbers(), answers, y, groups=given)
            covered[name].append(abs(scores["rmse"] - 1) <= scores["margins"]["rmse"])
    assert np.mean(covered["with"]) > 0.88
    assert np.mean(covered["without"]) < 0.6


def test_a_perfect_score_still_has_a_margin_and_one_group_has_none():
    y = np.array(["no", "yes"] * 10)
    answers = np.eye(2)[[0, 1] * 10]
    assert 0.08 < tallied(TWO, answers, y)["margins"]["accuracy"] < 0.2
    assert 0.15 < tallied(TWO, answers, y)["margins"]["auc"] < 0.3
    assert tallied(TWO, answers, y, groups=np.zeros(20, int))["margins"]["accuracy"] is None
    assert tallied(TWO, answers[::2], y[::2])["auc"] is None


@pytest.mark.parametrize("seed", range(25))
def test_one_split_keeps_every_promise(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(200, 900))
    y = rng.zipf(2, rows).clip(max=30)
    time = np.where(rng.random(rows) < 0.05, np.nan, rng.integers(0, 60, rows))
    groups = rng.integers(-1, rng.integers(8, 50), rows)
    learned, held = one_split(y, True, time, groups, seed)
    every = np.concatenate([learned, *held.values()])
    assert len(set(every)) == len(every) > 0.9 * rows
    assert np.nanmax(time[np.concatenate([learned, held["random"], held["new_groups"]])]) < time[held["later"]].min()
    assert not set(groups[held["new_groups"]]) & {-1, *groups[learned], *groups[held["later"]]}
    assert set(y[held["random"]]) <= set(y[learned])
    plain = one_split(y, True, None, None, seed)
    assert plain.held.keys() == {"random"}
    assert len(plain.held["random"]) == pytest.approx(rows / 5, abs=6)
    assert set(y[plain.learned]) == set(y)


def test_cross_validation_holds_out_each_row_and_group_once_and_never_learns_from_the_future(rng):
    time = rng.integers(0, 90, 300).astype(float)
    groups = rng.integers(0, 17, 300)
    splits = cross_validation(rng.random(300), False, time, groups, 4, seed=0)
    for name in ("random", "new_groups"):
        assert sorted(np.concatenate([each.held[name] for each in splits if name in each.held])) == list(range(300))
    for learned, held in splits:
        assert not set(groups[learned]) & set(groups[held.get("new_groups", [])])
        assert time[learned].max() < time[held.get("later", [])].min(initial=np.inf)
    assert len(splits) == 12


def visits(rng, patients=60, each=6):
    """A patient's age never changes, and their weight hardly."""
    who = np.arange(patients).repeat(each)
    columns = {"age": rng.integers(20, 80, patients)[who], "weight": rng.normal(70, 12, patients)[who]}
    frame = pd.DataFrame(columns | {"pulse": rng.integers(50, 100, len(who)), "y": rng.random(len(who))})
    return frame.assign(weight=frame.weight + rng.normal(0, 1, len(who))), who


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("patient_id", lambda n: 1000 + 37 * n),
        ("subject#", int),
        ("CustomerID", "{:08x}".format),
        ("kunde", int),
        ("kunde", lambda n: 10_007 + 131 * n),
        ("storeid", lambda n: n**2),
        ("code", "P{:03}".format),
        ("who", lambda n: f"Ann {chr(65 + n % 26)}{chr(97 + n // 26)}son"),
    ],
)
def test_a_recurring_id_is_noticed_dropped_or_not(name, spell, shuffled, rng):
    frame, who = visits(rng)
    frame[name] = list(map(spell, who.tolist()))
    frame = frame.sample(frac=1, random_state=0) if shuffled else frame
    assert hold_out(open_dataset(frame, "y")).group == name
    assert hold_out(open_dataset(frame, "y", drop=name)).group == name
    assert hold_out(open_dataset(frame, "y"), group="none").held.keys() == {"random"}


@pytest.mark.parametrize("seed", range(5))
def test_plain_columns_neither_date_nor_group_the_rows(seed):
    rng = np.random.default_rng(seed)
    schooling = rng.integers(0, 16, 800)
    town = rng.zipf(1.6, 800) % 40
    frame = pd.DataFrame(
        {
            "id": range(800),
            "store_id": rng.integers(0, 30, 800),  # within which nothing is constant
            "age": np.sort(rng.normal(45, 12, 800).astype(int)),
            "schooling": [f"{chr(97 + each)}-school" for each in schooling],
            "years": schooling,
            "town": [f"{chr(97 + each % 26) * (2 + each // 26)}ton" for each in town],
            "county": town // 5,
            "year": rng.integers(1990, 2020, 800),
            "wait time": rng.random(800),
            "date_of_birth": pd.Timestamp("1950") + pd.to_timedelta(rng.integers(0, 15000, 800), "D"),
            "y": rng.random(800),
        }
    )
    dealt = hold_out(open_dataset(frame.assign(band=frame.age // 10), "y"))
    assert (dealt.time, dealt.group, list(dealt.held)) == (None, None, ["random"])


def test_amounts_and_categories_that_sway_the_target_are_no_groups(rng):
    area, store = rng.integers([[30], [0]], [[130], [40]], (2, 900))
    frame = pd.DataFrame({"area": area, "rooms": area // 25, "store_id": store})
    assert hold_out(open_dataset(frame.assign(y=2 * area + rng.random(900)), "y")).group is None
    effects = rng.standard_normal(40)[store]
    assert hold_out(open_dataset(frame.assign(y=effects + rng.normal(0, 0.2, 900)), "y")).group is None
    assert hold_out(open_dataset(frame.assign(y=effects > 0), "y")).group == "store_id"


def test_a_column_that_describes_a_driver_does_not_name_one(rng):
    age = rng.normal(45, 12, 800).astype(int)
    frame = pd.DataFrame({"driver_age": age, "licence_years": (age - 18) // 2, "y": rng.random(800)})
    assert hold_out(open_dataset(frame, "y")).group is None


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(("name", "first"), [("week", 1), ("Year", 2001)])
def test_a_panel_in_plain_numbers_has_a_time_and_a_group(name, first, shuffled, rng):
    store = np.arange(12).repeat(20)
    frame = pd.DataFrame({"store": store, "area": 500 + 70 * rng.permutation(100)[store], "y": rng.random(240)})
    frame[name] = first + np.tile(np.arange(20), 12)
    frame = frame.sample(frac=1, random_state=0) if shuffled else frame
    dealt = hold_out(open_dataset(frame, "y"))
    assert (dealt.time, dealt.group) == (name, "store")
    assert hold_out(open_dataset(frame.assign(**{name: frame[name] % 12}), "y")).time is None  # months of two years


def test_later_rows_are_not_said_to_be_of_known_groups_if_they_are_not(rng):
    frame, who = visits(rng)
    frame = frame.assign(patient=who, seen=pd.Timestamp("2024") + pd.to_timedelta(range(len(who)), "D"))
    assert hold_out(open_dataset(frame, "y")).question("later") == "How will it do on later rows?"


def test_the_column_that_dates_the_rows_is_chosen(rng):
    days = pd.date_range("2024-01-01", periods=300)
    frame = pd.DataFrame({"joined": rng.permutation(days), "sold": days, "x": rng.random(300), "y": rng.random(300)})
    assert hold_out(open_dataset(frame, "y")).time == "sold"
    assert hold_out(open_dataset(frame, "y", drop="sold")).time == "sold"
    assert hold_out(open_dataset(frame, "y"), time="JOINED").time == "joined"
    plain = frame[["x", "y"]]
    assert hold_out(open_dataset(plain.assign(week=np.arange(300) // 7), "y")).time == "week"
    assert hold_out(open_dataset(plain.assign(week=np.arange(300)[::-1] // 7), "y")).time == "week"
    assert hold_out(open_dataset(plain.assign(year=2001 + np.arange(300) % 6), "y")).time == "year"
    assert hold_out(open_dataset(plain.assign(timestamp=1.7e9 + rng.integers(0, 1e7, 300)), "y")).time == "timestamp"


def leak_notes(frame, **options):
    return " ".join(note for note in hold_out(open_dataset(frame, "y", **options)).notes if note.startswith("y is"))


def test_a_target_that_is_a_sum_is_named(rng):
    frame = pd.DataFrame(rng.gamma(2, 50, (300, 6)).round(), columns=list("abcdef"))
    frame["g"] = frame.a + rng.normal(0, 20, 300)
    assert "y = a + c + f. If those" in leak_notes(frame.assign(y=frame.a + frame.c + frame.f))
    assert "y = b - d. " in leak_notes(frame.assign(y=frame.b - frame.d))
    assert not leak_notes(frame.assign(y=frame.a + frame.c + rng.normal(0, 20, 300)))
    assert not leak_notes(frame.assign(y=frame.a + 2 * frame.c))
    assert not leak_notes(frame.assign(y=frame.a + frame.c), drop="c")


def test_nobody_is_told_to_drop_all_that_there_is(rng):
    x, z = rng.random((2, 200))
    assert "--drop it" in leak_notes(pd.DataFrame({"x": x, "z": z, "y": x**2}))
    for columns in ({"x": x, "y": x**2}, {"x": x, "z": 2 * x, "y": x**2}, {"x": x, "z": z, "y": x + z}):
        assert "drop" not in leak_notes(pd.DataFrame(columns))


def sketch_of(frame):
    sketch = Sketch()
    sketch.add(row_hashes(table_from_frame(frame), list(frame.columns)))
    return sketch


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("values", [2, 60, 10**6])
def test_a_sketch_knows_its_own_rows_and_no_others(values, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.integers(0, values, 8000), "b": rng.integers(0, values, 8000).astype(str) + "x"})
    own = sketch_of(frame[:4000])
    stored = Sketch(own.coarse(), own.rows)
    assert sketch_of(frame[:4000].iloc[::-1, ::-1]).share_in(stored) == 1
    assert sketch_of(frame[4000:]).share_in(stored) == sketch_of(frame[4000:4050]).share_in(stored) == 0
    if values > 100:
        assert sketch_of(frame[:1000]).share_in(stored) > 0.7
        assert sketch_of(frame[2000:6000]).share_in(stored) == pytest.approx(0.5, abs=0.15)
