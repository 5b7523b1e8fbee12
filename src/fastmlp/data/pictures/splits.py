"""Which part of a data set a folder or an array is, by its name."""

import re
from typing import Literal

Split = Literal["train", "test", "validation"]

WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
STEMS: dict[Split, str] = {
    "train": "train|training|trn",
    "test": "test|tests|testing|tst|holdout",
    "validation": "val|valid|validate|validation|dev|eval|evaluation",
}
PATTERNS = {
    split: re.compile(rf"[xy]?({stems})(set|data|dataset|images|imgs|[xy])?", re.IGNORECASE)
    for split, stems in STEMS.items()
}


def split_named(name: str) -> Split | None:
    """For names such as training_set, seg_test, TrainImages, val2017 and xtrain."""
    words = WORDS.findall(name)
    return next((split for split, pattern in PATTERNS.items() if any(map(pattern.fullmatch, words))), None)
