"""Tables with text, codes and trends. CatBoost is run for its time, which takes minutes; the losses are recorded."""

import statistics
import tempfile
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import catboost
import numpy as np
import pandas as pd

import fastmlp
from benchmarks.table_data import read_table, split, table_index
from benchmarks.tables import loss_of, warm_up
from benchmarks.timing import DATA, header, row, seconds
from fastmlp.model import NewDataWarning


def catboost_seconds(spec, X, y):
    text = [name for name in X if name in spec["codes"] or not pd.api.types.is_numeric_dtype(X[name])]
    X = X.assign(**{name: X[name].astype(object).fillna("missing").astype(str) for name in text})
    kind = catboost.CatBoostRegressor if spec["task"] == "regression" else catboost.CatBoostClassifier
    categories = [name for name in text if name not in spec["prose"]]
    model = kind(cat_features=categories, text_features=spec["prose"], verbose=0, allow_writing_files=False)
    return seconds(partial(model.fit, X, y.to_numpy()))


def megabytes(model):
    with tempfile.TemporaryDirectory() as folder:
        fastmlp.save(model, Path(folder) / "model")
        return (Path(folder) / "model").stat().st_size / 1e6


def real_tables(with_catboost=True):
    header("Table", "Best peer", "Loss over the peer's", "Seconds", "CatBoost's seconds", "File, MB")
    results = []
    for name, spec in table_index("rich-tables").items():
        X, y, X_test, y_test = split(*read_table(spec, "rich-tables"))
        kind = fastmlp.TabularRegressor if spec["task"] == "regression" else fastmlp.TabularClassifier
        model = kind(random_state=0)
        time = seconds(partial(model.fit, X, y.to_numpy()))
        peer = min(spec["peers"], key=spec["peers"].get)
        ratio = loss_of(model, spec, X_test, y_test) / spec["peers"][peer]
        peers_time = catboost_seconds(spec, X, y) if with_catboost else np.nan
        results.append((ratio, time, peers_time))
        row(name, peer, f"{ratio:.3f}", f"{time:.1f}", f"{peers_time:.1f}", f"{megabytes(model):.1f}")
    ratios, times, peers_times = zip(*results, strict=True)
    row("All", "", f"{statistics.geometric_mean(ratios):.3f}", f"{sum(times):.1f}", f"{sum(peers_times):.1f}", "")


def fitted(X, y, **settings):
    return fastmlp.TabularRegressor(random_state=0, **settings).fit(X, y)


def held_out_r2(X, y, learned):
    return fitted(X[:learned], y[:learned]).score(X[learned:], y[learned:])


def made_up_tables(rng):
    header("Case", "Measured")
    products = rng.permutation(np.repeat(np.arange(8000), 6))
    y = rng.standard_normal(8000)[products] + 0.18 * rng.standard_normal(len(products))
    X = pd.DataFrame({"product": [f"P{each}" for each in products]})
    row("8,000 products of six rows: R²", f"{held_out_r2(X, y, 38_400):.3f}")

    X = pd.DataFrame({"store": rng.integers(0, 400, 5000), "x": rng.random(5000)})
    y = rng.standard_normal(400)[X.store] + X.x + 0.2 * rng.standard_normal(5000)
    row("400 numbered stores: R²", f"{held_out_r2(X, y, 4000):.3f}")

    x = np.arange(101.0)
    row("3x + 5 from 0 to 100, at 290", f"{fitted(x[:, None], 3 * x + 5).predict([[290]])[0]:.0f}")

    days = np.arange(730)
    X = pd.DataFrame({"date": pd.Timestamp("2022-01-01") + pd.to_timedelta(days, "D")})
    y = 200 + 0.1 * days + 40 * np.sin(days / 58.13) + 15 * (X.date.dt.day_of_week > 4) + 4 * rng.standard_normal(730)
    row("Six months after 18 of seasonal sales: R²", f"{held_out_r2(X, y, 547):.3f}")

    X = pd.read_csv(DATA / "rich-tables" / "airline_passengers.csv")
    y = X.pop(X.columns[1])
    errors = fitted(X[:-24], y[:-24]).predict(X[-24:]) - y[-24:]
    row("The last 24 months of airline_passengers: RMSE", f"{np.sqrt(np.mean(errors**2)):.1f}")

    amounts = 10 ** rng.uniform(0, 5, (1500, 1))
    fees = 0.03 * amounts[:, 0]
    errors = fitted(amounts[:1000], fees[:1000]).predict(amounts[1000:]) / fees[1000:] - 1
    row("A fee over five orders of magnitude: median relative error", f"{np.median(np.abs(errors)):.1%}")

    X, y = read_table(table_index()["california_housing"])
    for limit in (1, 10):
        row(
            f"california_housing with time_limit={limit}: seconds",
            f"{seconds(partial(fitted, X, y, time_limit=limit)):.2f}",
        )


def growth(rng):
    """Messages are made of the words of real ones, so that the larger table does not merely repeat the smaller."""
    words = np.array(
        " ".join(read_table(table_index("rich-tables")["sms_spam"], "rich-tables")[0].text).split(), object
    )
    header("Rows of text and codes", "Seconds", "Peak MB")
    for rows in (5000, 50_000):
        X = pd.DataFrame(
            {"text": map(" ".join, rng.choice(words, (rows, 15))), "shop": rng.integers(0, rows // 6, rows)}
        )
        y = X.text.str.contains(" call ") + rng.standard_normal(rows // 6)[X.shop]
        time = seconds(partial(fitted, X, y))
        tracemalloc.start()
        fitted(X, y, epochs=1)
        row(f"{rows:,}", f"{time:.1f}", f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f}")
        tracemalloc.stop()


def main():
    warm_up()
    rng = np.random.default_rng(0)
    with warnings.catch_warnings(action="ignore", category=NewDataWarning):
        made_up_tables(rng)
    print()
    growth(rng)
    print()
    real_tables()
