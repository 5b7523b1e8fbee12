"""`Model`: inputs, members and a head."""

import logging
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np

from fastmlp.core.arrays import Array, Inputs
from fastmlp.model.heads import Classes, Head, Numbers
from fastmlp.model.inputs import DataCheck, ModelInputs, NewDataWarning, RawInputs
from fastmlp.model.members import Member
from fastmlp.model.pixel_inputs import PixelInputs
from fastmlp.model.sequences import Symbols
from fastmlp.model.table_inputs import TableInputs
from fastmlp.network import Network
from fastmlp.training.history import History

LOG = logging.getLogger("fastmlp")
BARE = "Network"  # the kind of a model that is nothing more


@dataclass(frozen=True, eq=False)
class Model:
    """All that answering new data takes. Estimators fit one, and `dataclasses.replace` gives a changed copy.

    Parameters
    ----------
    inputs : `RawInputs`, `PixelInputs`, `TableInputs` or `LineInputs`.
    members : the networks, as one `Member` for each recipe.
    head : `Classes`, `Labels`, `Numbers` or `Symbols`.
    kind : what `fastmlp.load` makes of its file: an estimator's name, "Network" or "Model".
    history : the learning curves of its main network.
    metadata : plain JSON that is saved with it, such as an estimator's "parameters".

    Returns
    -------
    A model, if the three parts fit each other.

    Examples
    --------
    >>> import numpy as np
    >>> from fastmlp import Network
    >>> net = Network([2, 2], loss="cross_entropy")
    >>> net.weights = [np.eye(2)]
    >>> model = Model(RawInputs(), [Member([net])], Classes([np.array(["left", "right"])]))
    >>> model.predict([[3, 1], [0, 2]])[0].tolist()
    ['left', 'right']
    """

    inputs: ModelInputs
    members: Sequence[Member]
    head: Head
    kind: str = "Model"
    history: History = field(default_factory=History)
    metadata: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.members or not all(self.ensembles) or sum(map(len, self.ensembles)) < len(self.members):
            raise ValueError("the model's members do not fit its targets")
        for members in self.ensembles:
            _check_ensemble(members)
        if not all(map(self.inputs.fits, self.members)):
            raise ValueError("the model's networks do not fit its inputs")
        if not self.head.fits([members[0].outputs for members in self.ensembles]):
            raise ValueError("the model's networks do not fit its targets and classes")

    @cached_property
    def ensembles(self) -> list[list[Member]]:
        """The members of each target of a classifier. Numbers share one ensemble."""
        ensembles: dict[int, list[Member]] = {}
        for member in self.members:
            ensembles.setdefault(member.target, []).append(member)
        return [ensembles.get(target, []) for target in range(len(ensembles))]

    @property
    def networks(self) -> list[Network]:
        return [net for member in self.members for net in member.networks]

    @property
    def main_member(self) -> Member:
        """The member with the largest share of the first target's answer."""
        return max(self.ensembles[0], key=lambda member: member.share)

    @property
    def network(self) -> Network:
        """The only network, or the first of the main member."""
        return self.main_member.networks[0]

    @property
    def is_bare(self) -> bool:
        """Whether it only stands for a network, so that its head is a guess from the output's activation."""
        return self.kind == BARE

    @property
    def table(self) -> TableInputs | None:
        """The inputs, if it reads tables."""
        return self.inputs if isinstance(self.inputs, TableInputs) else None

    @property
    def pixels(self) -> PixelInputs | None:
        """The inputs, if it reads pictures."""
        return self.inputs if isinstance(self.inputs, PixelInputs) else None

    @property
    def sequence(self) -> Symbols | None:
        """The head, if it reads lines of writing."""
        return self.head if isinstance(self.head, Symbols) else None

    def network_inputs(self, X: Any) -> Inputs:
        """What `network` reads for this data."""
        return self.inputs.network_inputs(self.inputs.read(X), self.main_member)

    def new_check(self) -> DataCheck:
        """A check of new data to pass to `answers`, for a caller who shows its `notes()` and `warnings()` itself."""
        return self.inputs.new_check()

    def checked(self, X: Any, check: DataCheck | None = None) -> Any:
        """X as rows, compared with training's. Without `check`, notes are logged and warnings are raised as such."""
        rows = self.inputs.read(X)
        used = self.new_check() if check is None else check
        adapted = used.add(rows)
        if check is None:
            for note in used.notes():
                LOG.warning(note)
            for warning in used.warnings():
                warnings.warn(warning, NewDataWarning, stacklevel=3)
        return rows if adapted is None else adapted

    def answers(self, X: Any, threads: int | None = None, check: DataCheck | None = None) -> list[Array]:
        """Each target's probabilities, as (rows, classes), or its numbers, as (rows,)."""
        return self.unchecked_answers(self.checked(X, check), threads)

    def unchecked_answers(self, X: Any, threads: int | None = None) -> list[Array]:
        """`answers` for rows that are no new data, such as a plot's grid."""
        return self.head.answers(self.inputs.outputs(self.inputs.read(X), self.ensembles, threads))

    def predict(self, X: Any, threads: int | None = None, check: DataCheck | None = None) -> list[Array]:
        """Each target's predicted classes, labels or numbers."""
        return self.head.decide(self.answers(X, threads, check))

    def with_threshold(self, threshold: float | None) -> "Model":
        """A copy that predicts the positive class from this probability on."""
        if not isinstance(self.head, Classes):
            raise ValueError(f"a threshold is for a model of two classes, but this one predicts {self.head.TYPE}")
        return replace(self, head=replace(self.head, threshold=threshold))

    def with_metadata(self, **entries: Any) -> "Model":
        """A copy with these entries added to its metadata."""
        return replace(self, metadata=self.metadata | entries)


def _check_ensemble(members: Sequence[Member]) -> None:
    shares = [member.share for member in members]
    if min(shares) <= 0 or not math.isclose(sum(shares), 1, rel_tol=1e-6):
        raise ValueError("the shares of the model's members are not above 0 with a sum of 1")
    for member in members:
        ends = {(net.sizes[0], net.sizes[-1]) for net in member.networks}
        if len(ends) != 1 or member.outputs != members[0].outputs:
            raise ValueError("the model's networks do not fit each other")


class Fitted(Protocol):
    """A fitted estimator."""

    @property
    def model_(self) -> Model: ...


ModelSource: TypeAlias = Model | Network | Fitted


def model_of(source: ModelSource) -> Model:
    """The `Model` of a network or a fitted estimator, which shares its weights.

    Parameters
    ----------
    source : a `Model`, a `Network` or a fitted estimator. A network that ends in softmax or sigmoid classifies.

    Returns
    -------
    The model.

    Examples
    --------
    >>> from fastmlp import Network
    >>> model_of(Network([4, 3], loss="cross_entropy")).head.classes
    [array([0, 1, 2])]
    """
    if isinstance(source, Model):
        return source
    if isinstance(source, Network):
        return Model(RawInputs(), [Member([source])], _usual_head(source), BARE)
    try:
        return source.model_
    except AttributeError as error:
        if isinstance(error, ValueError):  # scikit-learn's NotFittedError is both
            raise
        raise ValueError(f"this needs a Network or a fitted fastmlp model, not {source!r:.60}") from None


def _usual_head(net: Network) -> Head:
    last = net.architecture.activations[-1].name
    if last not in ("softmax", "sigmoid") or net.architecture.takes_any_width:
        return Numbers()
    return Classes([np.arange(max(2, net.sizes[-1]))], normalize=True)
