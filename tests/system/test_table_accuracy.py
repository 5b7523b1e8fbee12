"""Real tables, held to floors just under the published results."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, root_mean_squared_error

import fastmlp
from fastmlp.data.tables import table_from_frame
from fastmlp.features import Encoder
from fastmlp.model import TableInputs


def specs(data):
    return {
        name: spec | {"file": data / folder / spec["file"]}
        for folder in ("tables", "rich-tables")
        for name, spec in json.loads((data / folder / "index.json").read_text()).items()
    }


def split(spec):
    X = pd.read_csv(spec["file"], **spec["read_csv"]).drop(columns=spec["drop"])
    y = X.pop(spec["target"])
    test, train = np.split(np.random.RandomState(0).permutation(len(X)), [len(X) // 4])
    return X.iloc[train], y.iloc[train], X.iloc[test], y.iloc[test]


@pytest.mark.parametrize(
    ("name", "peer", "limit"),
    [
        ("telco_churn", "catboost", 1.0),
        ("phoneme", "catboost", 1.0),
        ("power_plant", "catboost", 0.95),
        ("sms_spam", "linear", 0.75),
        ("employee_salaries", "skrub", 0.92),
    ],
)
def test_the_loss_over_the_best_peers(name, peer, limit, data):
    spec = specs(data)[name]
    X, y, X_test, y_test = split(spec)
    if spec["task"] == "regression":
        loss = root_mean_squared_error(y_test, fastmlp.TabularRegressor(random_state=0).fit(X, y).predict(X_test))
    else:
        loss = log_loss(y_test, fastmlp.TabularClassifier(random_state=0).fit(X, y).predict_proba(X_test))
    assert loss / spec["peers"][peer] < limit


def test_the_last_two_years_of_airline_passengers_are_foreseen(data):
    frame = pd.read_csv(data / "rich-tables" / "airline_passengers.csv")
    X, y = frame.iloc[:, :1], frame.iloc[:, 1]
    model = fastmlp.TabularRegressor(random_state=0).fit(X[:-24], y[:-24])
    assert root_mean_squared_error(y[-24:], model.predict(X[-24:])) < 20


def test_no_tables_own_held_out_rows_get_a_warning(data):
    for name, spec in specs(data).items():
        if name == "sms_spam":
            continue  # it holds only text
        X, _, X_test, _ = split(spec)
        table = table_from_frame(X)
        inputs = TableInputs(Encoder.fit(table.columns), table.schema, table.names)
        for rows in (1, 10, 100, len(X_test)):
            check = inputs.new_check()
            check.add(inputs.read(X_test[:rows]))
            assert check.warnings() == [], name
