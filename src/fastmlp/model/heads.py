"""A head says what the networks' outputs mean: classes, labels or numbers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.core.json_forms import NUMBER, expect
from fastmlp.formulas import namespace
from fastmlp.formulas.namespace import NUMPY as xp
from fastmlp.model.labels import labels_from_json, labels_to_json

NEGATIVE_WORDS = {"0", "-1", "f", "false", "n", "neg", "negative", "no", "none"}
RARE_SHARE = 0.4


@dataclass(frozen=True, eq=False)
class Head(ABC):
    """What every head can do. A new kind is a subclass, listed in `storage.HEADS`.

    Parameters
    ----------
    targets : the names of what is predicted, or none if they are not known.

    Examples
    --------
    >>> head: Head = Numbers(targets=["price"])
    >>> head.TYPE, head.classifies
    ('numbers', False)
    """

    TYPE: ClassVar[str]
    targets: Sequence[str] = field(default=(), kw_only=True)

    @property
    def classes(self) -> Sequence[Array]:
        """Each target's labels, in the order of its probabilities. Numbers have none."""
        return ()

    @property
    def classifies(self) -> bool:
        return bool(self.classes)

    @abstractmethod
    def meaning(self, outputs: namespace.Numbers) -> namespace.Numbers:
        """One ensemble's blended outputs as probabilities or numbers. The exporters trace this."""

    def answers(self, outputs: Sequence[Array]) -> list[Array]:
        """From each ensemble's outputs, each target's probabilities (rows, classes) or numbers (rows,)."""
        return [np.asarray(self.meaning(each)) for each in outputs]

    @abstractmethod
    def decide(self, answers: Sequence[Array]) -> list[Array]:
        """From `answers`, each target's predictions."""

    @abstractmethod
    def fits(self, widths: Sequence[int]) -> bool:
        """Whether it can read ensembles with so many outputs each."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """All but `TYPE` and `targets`."""

    @classmethod
    @abstractmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """The head that gave `to_json`."""


@dataclass(frozen=True, eq=False)
class Classes(Head):
    """Each row belongs to one class of each target. A lone output is the second class's probability.

    Parameters
    ----------
    labels : an array of class labels for each target.
    normalize : whether the outputs are divided by their sum, as sigmoid outputs must be.
    threshold : for one target of two classes, the probability from which the `positive` class is predicted.
        With None the likeliest class is.
    positive : the place among the labels of the class that a threshold flags.
    targets : the targets' names.

    Returns
    -------
    A head for `Model`.

    Examples
    --------
    >>> import numpy as np
    >>> head = Classes([np.array(["no", "yes"])], threshold=0.2)
    >>> head.decide([np.array([[0.7, 0.3], [0.9, 0.1]])])[0].tolist()
    ['yes', 'no']
    """

    TYPE = "classes"
    labels: Sequence[Array]
    normalize: bool = False
    threshold: float | None = None
    positive: int = 1

    def __post_init__(self) -> None:
        check_threshold(self.threshold, self.labels)
        if self.positive not in (0, 1):
            raise ValueError(f"the positive class is the first or the second, 0 or 1, not {self.positive!r}")

    @property
    def classes(self) -> Sequence[Array]:
        return self.labels

    def meaning(self, outputs: namespace.Numbers) -> namespace.Numbers:
        if outputs.shape[1] == 1:
            return xp.where([False, True], outputs, 1 - outputs)
        if not self.normalize:
            return outputs
        positive = xp.maximum(outputs, np.finfo(outputs.dtype).tiny)
        return positive / xp.row_sum(positive)

    def choices(self, probabilities: Array) -> Array:
        """The column of each row's predicted class."""
        if self.threshold is None:
            return np.asarray(probabilities.argmax(axis=1))
        flagged = probabilities[:, self.positive] >= self.threshold
        return np.where(flagged, self.positive, 1 - self.positive)

    def decide(self, answers: Sequence[Array]) -> list[Array]:
        # A lone class has two columns too, and is the answer for both.
        pairs = zip(self.labels, answers, strict=True)
        return [labels.take(self.choices(probabilities), mode="clip") for labels, probabilities in pairs]

    def fits(self, widths: Sequence[int]) -> bool:
        if len(widths) != len(self.labels) or len(self.targets) not in (0, len(widths)):
            return False
        pairs = zip(self.labels, widths, strict=True)
        return all(len(labels) == width or (len(labels), width) == (2, 1) for labels, width in pairs)

    def to_json(self) -> dict[str, Any]:
        return {
            "classes": [labels_to_json(labels) for labels in self.labels],
            "normalize": self.normalize,
            "threshold": None if self.threshold is None else float(self.threshold),
            "positive": self.positive,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        expect("head", stored, {"classes": list, "normalize": bool, "threshold": NUMBER | None, "positive": int})
        labels = [labels_from_json(each) for each in stored["classes"]]
        return cls(labels, stored["normalize"], stored["threshold"], stored["positive"], targets=stored["targets"])


@dataclass(frozen=True, eq=False)
class Labels(Head):
    """Any number of labels applies to a row: each one whose probability is above a half.

    Parameters
    ----------
    labels : one for each output.
    targets : the target's name.

    Returns
    -------
    A head for `Model`.

    Examples
    --------
    >>> import numpy as np
    >>> Labels(np.arange(3)).decide([np.array([[0.9, 0.2, 0.6]])])[0].tolist()
    [[1, 0, 1]]
    """

    TYPE = "labels"
    labels: Array

    @property
    def classes(self) -> Sequence[Array]:
        return [self.labels]

    def meaning(self, outputs: namespace.Numbers) -> namespace.Numbers:
        return outputs

    def decide(self, answers: Sequence[Array]) -> list[Array]:
        return [(probabilities > 0.5).astype(np.int64) for probabilities in answers]

    def fits(self, widths: Sequence[int]) -> bool:
        return list(widths) == [len(self.labels)]

    def to_json(self) -> dict[str, Any]:
        return {"labels": labels_to_json(self.labels)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(labels_from_json(stored["labels"]), targets=stored["targets"])


@dataclass(frozen=True, eq=False)
class Numbers(Head):
    """Each output is one target's predicted number.

    Parameters
    ----------
    never_negative : for each target, whether a prediction below 0 becomes 0. Empty if none does.
    targets : the targets' names.

    Returns
    -------
    A head for `Model`.

    Examples
    --------
    >>> import numpy as np
    >>> Numbers([True]).answers([np.array([[2.5], [-1.0]])])[0].tolist()
    [2.5, 0.0]
    """

    TYPE = "numbers"
    never_negative: Sequence[bool] = ()

    def meaning(self, outputs: namespace.Numbers) -> namespace.Numbers:
        if not any(self.never_negative):
            return outputs
        return xp.where(self.never_negative, xp.maximum(outputs, 0), outputs)

    def answers(self, outputs: Sequence[Array]) -> list[Array]:
        return list(super().answers(outputs)[0].T)

    def decide(self, answers: Sequence[Array]) -> list[Array]:
        return list(answers)

    def fits(self, widths: Sequence[int]) -> bool:
        return len(widths) == 1 and {len(self.never_negative), len(self.targets)} <= {0, widths[0]}

    def to_json(self) -> dict[str, Any]:
        return {"never_negative": [bool(each) for each in self.never_negative]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        expect("head", stored, {"never_negative": [bool]})
        return cls(stored["never_negative"], targets=stored["targets"])


def positive_class(labels: Array, counts: Array) -> int:
    """Of two classes the second, as in no and yes, unless the first is a word and clearly rarer, as in fraud and ok."""
    if len(labels) != 2 or labels.dtype.kind in "biuf" or str(labels[0]).casefold() in NEGATIVE_WORDS:
        return 1
    return 0 if counts[0] < RARE_SHARE * counts.sum() else 1


def check_threshold(threshold: object, classes: Sequence[Array] | None = None) -> None:
    """Without `classes`, only the number itself is checked."""
    if threshold is None:
        return
    if isinstance(threshold, bool) or not isinstance(threshold, Real) or not 0 < float(threshold) < 1:
        raise ValueError(f"the threshold is a probability above 0 and below 1, such as 0.2, not {threshold!r}")
    if classes is not None and [len(labels) for labels in classes] != [2]:
        found = f"{len(classes[0]):,} classes" if len(classes) == 1 else f"{len(classes)} targets of classes"
        raise ValueError(f"a threshold needs one target of two classes, but there are {found}")
