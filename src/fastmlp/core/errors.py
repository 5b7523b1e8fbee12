"""The errors that fastmlp raises on purpose. Wrong arguments raise plain `ValueError`."""


class DivergenceError(ValueError):
    """Training blew up. The network keeps the weights that it had before the call.

    Examples
    --------
    >>> from fastmlp import SGD, Network, train
    >>> try:
    ...     train(Network([1, 1], seed=0), [[10]], [1], optimizer=SGD(100), epochs=50)
    ... except DivergenceError:
    ...     print("Try a lower rate.")
    Try a lower rate.
    """


class FileFormatError(ValueError):
    """A model or data file is cut short, damaged or of another kind.

    Examples
    --------
    >>> import pathlib, fastmlp
    >>> pathlib.Path("empty.safetensors").touch()
    >>> try:
    ...     fastmlp.load("empty.safetensors")
    ... except FileFormatError:
    ...     print("That is no model.")
    That is no model.
    """


class Interrupted(KeyboardInterrupt):
    """Ctrl-C came in the middle of an estimator's `fit`.

    Parameters
    ----------
    model : a fitted copy of the estimator, as far as training had got. It is kept under the same name.

    Examples
    --------
    >>> from fastmlp import TabularRegressor
    >>> try:
    ...     model = TabularRegressor("fast", epochs=1).fit([[1], [2], [3], [4]], [2, 4, 6, 8])
    ... except Interrupted as stop:
    ...     model = stop.model
    """

    def __init__(self, model: object) -> None:
        super().__init__()
        self.model = model
