"""Train the shipped networks: python -m fastmlp.explorer.rebuild classic|convolutional [MNIST_FOLDER]"""

import sys
from typing import Any

import fastmlp
from fastmlp.data.dataset import open_dataset
from fastmlp.explorer.catalog import SHIPPED
from fastmlp.insight import datasets, mistakes
from fastmlp.layers import Conv
from fastmlp.model import Model, model_of


def classic(data: datasets.TrainingData) -> Model:
    # Mild distortions, because digits drawn with a mouse are less regular than MNIST's.
    estimator = fastmlp.ImageClassifier("classic", epochs=60, distortion=0.5, random_state=0)
    return model_of(estimator.fit(data.learned.X, data.learned.y[0]))


def convolutional(data: datasets.TrainingData) -> Model:
    """Few filters, so that every map can be seen, and large ones that start small, so that they look like edges."""
    sizes: list[Any] = [(28, 28, 1), Conv(8, 5, pool=2), Conv(16, 5, pool=2), Conv(24, 3, pool=2), 10]
    net = fastmlp.Network(sizes, loss="cross_entropy", init=0.02, seed=0, input_scale=data.input_scale)
    optimizer = fastmlp.AdamW(0.005, weight_decay=0.1)
    fastmlp.train(net, data.X, data.Y, optimizer=optimizer, epochs=12, schedule="one_cycle", distortion=0.7)
    return data.model(net)


def rebuild(name: str, source: str = "mnist") -> None:
    data = datasets.prepare(open_dataset(source))
    model = {"classic": classic, "convolutional": convolutional}[name](data)
    fastmlp.save(model, SHIPPED[name][1])
    test = data.held["test"]
    print(f"MNIST test accuracy: {mistakes.judge(model, test.X, test.y[0]).scores['accuracy']:.2%}")


if __name__ == "__main__":
    rebuild(*sys.argv[1:])
