"""The inputs and the head of a model that reads lines of writing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.core.json_forms import expect
from fastmlp.data.tables import Table
from fastmlp.formulas import namespace
from fastmlp.formulas.ctc import BLANK
from fastmlp.model.heads import Head
from fastmlp.model.inputs import ModelInputs
from fastmlp.model.members import Member


@dataclass(frozen=True, eq=False)
class LineInputs(ModelInputs):
    """Grey pictures of one height and any width.

    Parameters
    ----------
    height : in pixels.

    Returns
    -------
    Inputs for `Model`.

    Examples
    --------
    >>> LineInputs(32).read(np.zeros((5, 32, 100))).shape
    (5, 32, 100)
    """

    TYPE = "lines"
    height: int

    def read(self, X: Any) -> Array:
        lines = None if isinstance(X, Table) else checks.numbers("X", X)
        if lines is None or lines.ndim != 3 or lines.shape[1] != self.height:
            wanted = f"an array of the shape (lines, {self.height}, width)"
            raise ValueError(f"this model reads lines of writing: use it with `fastmlp read --model`, or on {wanted}")
        return lines

    def outputs(self, rows: Array, ensembles: Sequence[Sequence[Member]], threads: int | None) -> list[Array]:
        parts = [
            member.share / len(member.networks) * net(rows[..., None], threads=threads)
            for member in ensembles[0]
            for net in member.networks
        ]
        return [np.sum(parts, axis=0)]

    def fits(self, member: Member) -> bool:
        net = member.networks[0]
        return net.architecture.takes_any_width and net.shapes[0][::2] == (self.height, 1) and net.shapes[-1][0] == 1

    def to_json(self, tensors: dict[str, Array]) -> dict[str, Any]:
        return {"height": self.height}

    @classmethod
    def from_json(cls, stored: dict[str, Any], tensors: dict[str, Array]) -> Self:
        expect("inputs", stored, {"height": int})
        return cls(stored["height"])


@dataclass(frozen=True, eq=False)
class Symbols(Head):
    """Each row spells a sequence of symbols, as a network with the CTC loss does.

    Parameters
    ----------
    symbols : a character for each class after the blank, which is class 0.
    targets : the target's name.

    Returns
    -------
    A head for `Model`. Its answers are probabilities, as (rows, positions, classes), and its predictions are texts.

    Examples
    --------
    >>> Symbols("ab").decide([np.eye(3)[[[1, 1, 0, 1, 2]]]])[0].tolist()
    ['aab']
    """

    TYPE = "sequence"
    symbols: str

    @property
    def labels(self) -> list[str]:
        """Of all classes. The blank's is empty."""
        return ["", *self.symbols]

    def meaning(self, outputs: namespace.Numbers) -> namespace.Numbers:
        return outputs

    def answers(self, outputs: Sequence[Array]) -> list[Array]:
        return [each.reshape(len(each), -1, len(self.labels)) for each in outputs]

    def decide(self, answers: Sequence[Array]) -> list[Array]:
        paths = answers[0].argmax(axis=2)
        paths[np.diff(paths, prepend=BLANK) == 0] = BLANK
        return [np.array(["".join(row) for row in np.array(self.labels)[paths]])]

    def fits(self, widths: Sequence[int]) -> bool:
        return len(widths) == 1 and widths[0] % len(self.labels) == 0

    def to_json(self) -> dict[str, Any]:
        return {"symbols": self.symbols}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        expect("head", stored, {"symbols": str})
        return cls(stored["symbols"], targets=stored["targets"])
