from .opening import open_dataset
from .rows import Dataset, Labelled

__all__ = ["Dataset", "Labelled", "open_dataset"]
