from .adapting import adapt_reader
from .labelled import LabelledLines, adapt_and_score, read_labels
from .models import SHIPPED_READER, open_reader
from .normalising import normalise
from .reader import LineAnswer, digit_inks, read, read_line
from .results import Digit, Reading, WrittenNumber

__all__ = [
    "SHIPPED_READER",
    "Digit",
    "LabelledLines",
    "LineAnswer",
    "Reading",
    "WrittenNumber",
    "adapt_and_score",
    "adapt_reader",
    "digit_inks",
    "normalise",
    "open_reader",
    "read",
    "read_labels",
    "read_line",
]
