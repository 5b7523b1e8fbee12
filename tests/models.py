"""Small fitted models of every kind, with rows to try them on. Awkward text is everywhere."""

import functools
import unicodedata
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from helpers import bars

import fastmlp
from fastmlp.data.tables import table_from_frame
from fastmlp.features.bins import Binning, fit_bins
from fastmlp.features.categories import LevelCounts
from fastmlp.features.encoder import Encoder, Trend
from fastmlp.features.lookups import Lookup
from fastmlp.features.words import Words
from fastmlp.model import Member, Model, Numbers, TableInputs

AWKWARD = ['say "hi" \\', "*/ #error /*", "what??/", "two\nlines", "naïve 日本 7", "%s {0} VALUE"]
TOWNS = ["Ayr", "New York", "Straße", "US", "us", "Ærø É", "3", "a.b*(c)", "Na"]


def frame(rows, seed=0):
    rng = np.random.default_rng(seed)
    seconds = rng.integers(0, 2000 * 86_400, rows)
    columns = {
        "id": np.arange(rows),
        'area "m²" */': np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(4, 1, rows)),
        "town": np.where(rng.random(rows) < 0.1, None, rng.choice(TOWNS, rows)),
        "stamp??/": 1.7e12 + rng.integers(0, 1000, rows),  # float32 cannot tell these apart
        "label": rng.random(rows) < 0.5,
        "sold": pd.Series(pd.to_datetime(1.5e9 + seconds, unit="s")).mask(rng.random(rows) < 0.1),
        "v0": rng.choice(["a", "b", *(f"rare {number}" for number in range(rows))], rows, p=_mostly_two(rows)),
    }
    return pd.DataFrame(columns)


def respelled_rows():
    respelled = [change(town) for town in TOWNS for change in (str.upper, str.lower, str.title, str.swapcase)]
    others = ["new \t york", "New\xa0York", "NewYork", "new-york", "STRAẞE", "ſtrasse", "New York " * 3, "New Yorker"]
    others += [unicodedata.normalize("NFD", "ærø é"), "Paris", "Ayr!", "aXb*(c)", "3.0", "3.00", "日本"]
    towns = [*respelled, *others, "", None, "NA", "?", "null"]
    return frame(len(towns), seed=2).assign(town=towns, v0=towns)


def _mostly_two(rows):
    return [0.4, 0.4, *[0.2 / rows] * rows]


def price(X):
    town = X.town.map({town: number for number, town in enumerate(TOWNS)}).fillna(4) if "town" in X else 0
    numbers = np.log(X.iloc[:, 1].fillna(50)) + (X["stamp??/"] - 1.7e12) / 300 + X.sold.dt.day_of_week.fillna(9) / 2
    return (1000 * (numbers + X.label + town)).rename("price\n*/")


def numeric(X):
    return X.drop(columns=["town", "v0"])


def as_days(column):
    return (column - pd.Timestamp(0)) / pd.Timedelta(days=1) if column.dtype.kind == "M" else column


def _table(kind, target, select=lambda X: X):
    X, model = select(frame(300)), kind("fast", hidden=(6,), epochs=8, random_state=0)
    return model.fit(X, target(price(X))), select(frame(60, seed=1))


def _plain(model, target, dtype=np.float64):
    X = np.random.default_rng(0).standard_normal((90, 4)).astype(dtype)
    return model.set_params(random_state=0).fit(X, target(X)), X


def _mlp(kind, target, dtype=np.float64, **settings):
    with warnings.catch_warnings(action="ignore"):
        return _plain(kind(hidden_layer_sizes=(6, 5), max_iter=20, learning_rate_init=0.03, **settings), target, dtype)


def _pictures(preset, colour=False):
    images, labels = bars(60)
    images = np.stack([images, images // 2, 255 - images], axis=-1) if colour else images
    model = fastmlp.ImageClassifier(preset, hidden=(8,), epochs=5, distortion=0, random_state=0)
    return model.fit(images, np.array(AWKWARD)[labels]), images


def _network():
    net = fastmlp.Network([4, 5, 3], "tanh", loss=fastmlp.huber(0.5), seed=0, input_scale=0.25)
    net.masks, net.frozen = [np.tri(5, 4), np.ones((3, 5))], {1}
    return net, np.random.default_rng(0).standard_normal((20, 4)).astype(np.float32)


def shop_rows(rows, seed=0, days=700):
    rng = np.random.default_rng(seed)
    words = ["Good", "bad", "ÉTÉ", "été", "日本語", "Straße", "not good", "a", "x\ty", "İ", "🙂", "??/", '"']
    columns = {
        "notes": [" ".join(rng.choice(words, rng.integers(0, 6))) or rng.choice(["NA", ""]) for _ in range(rows)],
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, days, rows), "D"),
        "store": np.where(rng.random(rows) < 0.05, np.nan, rng.integers(-3, 12 + seed, rows) * 1e9 + 0.5),
        "product": np.where(rng.random(rows) < 0.05, None, rng.integers(0, 200 + seed, rows).astype(str) + "p"),
        "size": rng.normal(0, 1 + seed, rows),
    }
    return pd.DataFrame(columns)


def _every_input():
    """Random weights on every kind of input that an encoder can have, which no one fit would choose."""
    rng, table = np.random.default_rng(0), table_from_frame(shop_rows(1500))
    plain = Encoder.fit([table.find(name) for name in ("day", "size", "store")])
    quantities = [each._replace(low=-0.9, high=0.9, period=1.0 * (each.column == "day")) for each in plain.quantities]
    counts = [LevelCounts.of(table.find(name)) for name in ("store", "product")]
    categories = [replace(each.categories(150), levels=each.levels) for each in counts]
    store, product = (each.codes(table.find(each.column)) for each in categories)
    keys = np.unique(store * categories[1].n_codes + product)

    def weights(*shape):
        return rng.normal(size=shape).astype(np.float32)

    words = Words.of(table.find("notes"), 500)
    encoder = Encoder(
        quantities,
        categories,
        {},
        lookups=[
            Lookup((1,), keys[:0], weights(categories[1].n_codes, 2), np.array([0, 1])),
            Lookup((0, 1), keys, weights(len(keys) + 1, 1), np.array([0])),
        ],
        words=[replace(words, table=weights(len(words.terms), 2), outputs=np.array([0, 2]))],
        offsets=weights(3),
        trend=Trend(np.array([0, 2]), np.array([2.0, 9.0]), *rng.normal(0, 0.2, (3, 2, 2))),
    )
    bins = fit_bins(encoder.encode(table).z, [Binning("ramps", 4)], 100)
    networks = [fastmlp.Network([encoder.width + len(bins.source), 8, 2], seed=seed) for seed in (0, 1)]
    member = Member(networks, bins, np.array([2.0, 30.0]), np.array([0.0, 5.0]))
    model = Model(TableInputs(encoder, table.schema, table.names), [member], Numbers([True, False]))
    return fastmlp.TabularRegressor.from_model(model), shop_rows(80, seed=1, days=1500)


def _flagging():
    model, X = _table(fastmlp.TabularClassifier, lambda y: np.where(y > y.quantile(0.7), "dear", "usual"))
    return model.set_params(threshold=0.25), X


def _convolutional():
    """Dark ink on light paper, which the model inverts."""
    images, labels = bars(60)
    model = fastmlp.ImageClassifier("fast", conv=(3,), hidden=(), epochs=3, distortion=0, mirror=True, random_state=0)
    return model.fit(255 - images, labels), 255 - images


def _grades(y):
    return pd.qcut(y, len(AWKWARD), AWKWARD).astype(str)


def _two_grades(y):
    return pd.DataFrame({"grade": _grades(y), "dear": np.where(y > y.median(), "yes", "no")})


RECIPES = {
    "Network": _network,
    "ImageClassifier": lambda: _pictures("fast"),
    "MLPClassifier": lambda: _mlp(fastmlp.MLPClassifier, lambda X: np.array(AWKWARD[2:])[X.argmax(axis=1)]),
    "MLPRegressor": lambda: _mlp(fastmlp.MLPRegressor, lambda X: X[:, 0] * X[:, 1]),
    "TabularClassifier": lambda: _table(fastmlp.TabularClassifier, _grades),
    "TabularRegressor": lambda: _table(fastmlp.TabularRegressor, lambda y: y),
    "colour, sigmoid outputs": lambda: _pictures("classic", colour=True),
    "binary": lambda: _mlp(fastmlp.MLPClassifier, lambda X: X[:, 0] > 0, np.float32),
    "large labels": lambda: _mlp(fastmlp.MLPClassifier, lambda X: 2**60 + X.argmax(axis=1), activation="logistic"),
    "one class": lambda: _mlp(fastmlp.MLPClassifier, lambda X: np.full(len(X), 7.0)),
    "multilabel": lambda: _mlp(fastmlp.MLPClassifier, lambda X: (X[:, :3] > 0).astype(int)),
    "two counts": lambda: _mlp(fastmlp.MLPRegressor, lambda X: np.exp(X[:, :2]), np.float32, loss="poisson"),
    "numeric table": lambda: _table(fastmlp.TabularRegressor, lambda y: np.c_[y, -y / 9], numeric),
    "two targets": lambda: _table(fastmlp.TabularClassifier, _two_grades, numeric),
    "every kind of input": _every_input,
    "convolution, mirrored": _convolutional,
    "threshold": _flagging,
    "array as a table": lambda: _plain(fastmlp.TabularClassifier("fast", hidden=(6,), epochs=5), lambda X: X.argmax(1)),
}


@functools.cache
def fitted(name):
    """The model and its rows. Both are shared between tests, so copy before changing either."""
    return RECIPES[name]()


def answers(model, X):
    """Probabilities or predictions, as one matrix."""
    given = getattr(model, "predict_proba", getattr(model, "predict", model))(X)
    return np.hstack(given) if isinstance(given, list) else given.reshape(len(X), -1)


def assert_agree(got, wanted):
    """To 1e-5 of each column's size, or of 1 for probabilities."""
    assert got.shape == wanted.shape
    size = 1 if 0 <= wanted.min() <= wanted.max() <= 1 else np.abs(wanted).max(axis=0)
    np.testing.assert_allclose(got / size, wanted / size, rtol=0, atol=1e-5, equal_nan=False)


def _odd(xp, z):
    bumps = xp.where((z > -1) & ~(z >= 2) | (z == 5), xp.sin(z) ** 2, xp.floor(z)) * (z != 7)
    return bumps - xp.sqrt(abs(z)) / (xp.abs(z) + 1) + xp.minimum(-0.5, z) - xp.where(z <= 0, -1, 0)


# Their derivatives play no part in exporting.
OWN_ACTIVATIONS = [
    fastmlp.Activation("mish", lambda xp, z: z * xp.tanh(xp.log1p(xp.exp(z))), lambda xp, z, a: 1.0),
    fastmlp.Activation("relu", lambda xp, z: 1e6 * xp.expm1(z / 1e6) + 1e6 * xp.log1p(z * z / 1e6), lambda *_: 1.0),
    fastmlp.Activation("odd */", _odd, lambda xp, z, a: 1.0),
]


def line_reader():
    """A network that ends in a convolution, and rows for it."""
    layers = [fastmlp.Conv(4, (6, 3), ("valid", "same"), pool=(1, 2)), fastmlp.Conv(3, 1)]
    net = fastmlp.Network([(6, 10, 2), *layers], loss="cross_entropy", seed=0)
    return net, np.random.default_rng(0).standard_normal((4, 6, 10, 2)).astype(np.float32)
