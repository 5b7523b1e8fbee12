"""Train the shipped classic network: python -m fastmlp.explorer.rebuild [MNIST_FOLDER]"""

import sys

import fastmlp
from fastmlp.data.pictures.sets import PictureSet
from fastmlp.explorer.shelf import SHIPPED_CLASSIC


def rebuild(source: str = "mnist") -> None:
    mnist = PictureSet(source)
    # Mild distortions, because digits drawn with a mouse are less regular than MNIST's.
    model = fastmlp.ImageClassifier("classic", epochs=60, distortion=0.5, random_state=0)
    model.fit(*mnist.read_labelled("train"))
    fastmlp.save(model, SHIPPED_CLASSIC)
    print(f"MNIST test accuracy: {model.score(*mnist.read_labelled('test')):.2%}")


if __name__ == "__main__":
    rebuild(*sys.argv[1:2])
