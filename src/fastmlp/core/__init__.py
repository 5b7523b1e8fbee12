"""What every other package may use: array types, errors, checks, threads and atomic files."""

import lazy_loader

# Names load on first use, so that `fastmlp --help` does not wait for NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
