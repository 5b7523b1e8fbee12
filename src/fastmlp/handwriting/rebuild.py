"""Train the shipped reader: python -m fastmlp.handwriting.rebuild [MNIST_FOLDER]"""

import sys
from pathlib import Path

import fastmlp
from fastmlp.data.pictures.sets import PictureSet


def rebuild(source: str = "mnist") -> None:
    mnist = PictureSet(source)
    # The widest layers that stay under 2 MB, and stronger distortions than MNIST's own test set rewards.
    model = fastmlp.ImageClassifier(hidden=(400, 256, 256), epochs=120, distortion=1.3, random_state=0)
    model.fit(*mnist.read_labelled("train"))
    fastmlp.save(model, Path(__file__).with_name("reader.safetensors"))
    print(f"MNIST test accuracy: {model.score(*mnist.read_labelled('test')):.2%}")


if __name__ == "__main__":
    rebuild(*sys.argv[1:2])
