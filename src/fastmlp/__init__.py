"""Feedforward neural networks that train fast on a CPU."""

import lazy_loader

__version__ = "0.2.0.dev0"

# The names in `__init__.pyi` load on first use, so that `import fastmlp` waits for no heavy library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("plot")  # it needs matplotlib, which `from fastmlp import *` must not
