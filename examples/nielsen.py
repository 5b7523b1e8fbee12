"""Nielsen, "Neural Networks and Deep Learning", chapter 1. The best of his three runs peaks at 95.42%.

Usage: python examples/nielsen.py [FOLDER_OF_IDX_FILES]
"""

import sys

import fastmlp
from fastmlp.data.pictures import PictureSet


def run(source, seed):
    """The test accuracy after each epoch."""
    mnist = PictureSet(source)
    images, labels = mnist.read_labelled("train")
    test_images, test_labels = mnist.read_labelled("test")
    X = images.reshape(-1, 784)[:50_000]
    X_test = test_images.reshape(-1, 784)
    net = fastmlp.Network(
        [784, 30, 10], "sigmoid", output_activation="sigmoid", init="normal", seed=seed, input_scale=1 / 255
    )
    accuracies = []

    def test(epoch):
        accuracies.append((net(X_test).argmax(axis=1) == test_labels).mean())

    # His rate is 3.0, for a cost with a factor of ½.
    fastmlp.train(net, X, labels[:50_000], optimizer=fastmlp.SGD(1.5), batch_size=10, epochs=30, callbacks=test)
    return accuracies


if __name__ == "__main__":
    for seed in range(3):
        print(f"seed {seed}: peak accuracy {max(run(sys.argv[1] if sys.argv[1:] else 'mnist', seed)):.2%}")
