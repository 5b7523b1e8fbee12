"""`load`: a model file as the network or the estimator that was saved."""

import os
from importlib import import_module
from typing import Any

from fastmlp.model import load_model
from fastmlp.model.storage import refusing_damage


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote. Nothing in the file is run, and its sizes are checked against its content.

    Parameters
    ----------
    path : a model file of this release or an earlier one.

    Returns
    -------
    The `Network`, estimator or `Model` that was saved. A damaged or foreign file raises `FileFormatError`.

    Examples
    --------
    >>> import fastmlp
    >>> fastmlp.save(fastmlp.Network([4, 8, 2]), "m.safetensors")
    >>> fastmlp.load("m.safetensors").sizes
    (4, 8, 2)
    """
    model = load_model(path)
    if model.kind == "Model":
        return model
    if model.is_bare:
        return model.network
    # By name, so that a plain network does not wait for scikit-learn.
    estimator_class = getattr(import_module("fastmlp"), model.kind)
    with refusing_damage(path):
        return estimator_class.from_model(model)
