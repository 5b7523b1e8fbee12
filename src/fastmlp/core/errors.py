"""The errors that fastmlp raises on purpose. Wrong arguments raise plain `ValueError`."""


class DivergenceError(ValueError):
    """Training blew up. The network keeps the weights that it had before the call."""


class FileFormatError(ValueError):
    """A model or data file is cut short, damaged or of another kind."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C came in the middle of an estimator's `fit`. `model` is a fitted copy, as far as training had got."""

    def __init__(self, model: object) -> None:
        super().__init__()
        self.model = model
