"""The errors that fastmlp raises on purpose. Wrong arguments raise plain `ValueError`."""


class DivergenceError(ValueError):
    """Training blew up. The network keeps the weights that it had before the call."""


class FileFormatError(ValueError):
    """A model or data file is cut short, damaged or of another kind."""
