"""The numbers behind the explorer's views and `fastmlp.plot`, each computed in one place. Nothing here draws.

| Module | Computes |
|---|---|
| `neurons`, `filters`, `drawing` | one unit's sum, what it sees, the pixels behind an answer; strokes into pictures |
| `surfaces`, `descent` | answers over a plane of inputs; the cost over a plane of parameters |
| `mistakes` | a model's answers beside the truth |
| `datasets`, `points`, `design`, `stepwise` | what the explorer trains on, with what, and a step at a time |
| `backpropagation` | every number of one step |
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
