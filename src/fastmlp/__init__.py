"""Feedforward neural networks that train fast on a CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastmlp.core.errors import DivergenceError, FileFormatError, Interrupted
    from fastmlp.estimators.image.classifier import ImageClassifier
    from fastmlp.estimators.loading import load
    from fastmlp.estimators.mlp.classifier import MLPClassifier
    from fastmlp.estimators.mlp.convert import from_sklearn
    from fastmlp.estimators.mlp.regressor import MLPRegressor
    from fastmlp.estimators.tabular.models import TabularClassifier, TabularRegressor
    from fastmlp.export.c_file import to_c
    from fastmlp.export.onnx_file import to_onnx
    from fastmlp.export.pytorch import from_torch, to_torch
    from fastmlp.formulas.activations import Activation
    from fastmlp.formulas.augmentation import Augmentation
    from fastmlp.formulas.losses import Loss, huber, quantile
    from fastmlp.formulas.optimizers import SGD, Adam, AdamW
    from fastmlp.handwriting import read
    from fastmlp.layers import Conv
    from fastmlp.model import save
    from fastmlp.network import Network
    from fastmlp.training.history import Epoch, History
    from fastmlp.training.train import train

__version__ = "0.1.0"
__all__ = [
    "SGD",
    "Activation",
    "Adam",
    "AdamW",
    "Augmentation",
    "Conv",
    "DivergenceError",
    "Epoch",
    "FileFormatError",
    "History",
    "ImageClassifier",
    "Interrupted",
    "Loss",
    "MLPClassifier",
    "MLPRegressor",
    "Network",
    "TabularClassifier",
    "TabularRegressor",
    "from_sklearn",
    "from_torch",
    "huber",
    "load",
    "quantile",
    "read",
    "save",
    "to_c",
    "to_onnx",
    "to_torch",
    "train",
]

# Names load on first use, so that `import fastmlp` and `fastmlp --help` wait for no heavy library.
_MODULES = {
    "core.errors": ("DivergenceError", "FileFormatError", "Interrupted"),
    "estimators.image.classifier": ("ImageClassifier",),
    "estimators.mlp.classifier": ("MLPClassifier",),
    "estimators.mlp.convert": ("from_sklearn",),
    "estimators.mlp.regressor": ("MLPRegressor",),
    "estimators.tabular.models": ("TabularClassifier", "TabularRegressor"),
    "export.c_file": ("to_c",),
    "export.onnx_file": ("to_onnx",),
    "export.pytorch": ("from_torch", "to_torch"),
    "formulas.activations": ("Activation",),
    "formulas.augmentation": ("Augmentation",),
    "formulas.losses": ("Loss", "huber", "quantile"),
    "formulas.optimizers": ("SGD", "Adam", "AdamW"),
    "handwriting": ("read",),
    "layers": ("Conv",),
    "network": ("Network",),
    "estimators.loading": ("load",),
    "model": ("save",),
    "training.history": ("Epoch", "History"),
    "training.train": ("train",),
}


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("fastmlp.plot")
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"fastmlp.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'fastmlp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
