"""The rows that `train` is given, and how the loop gets at them: in memory, streamed, or on a cluster."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from fastmlp.cluster import cluster_for, is_dask
from fastmlp.core.arrays import pins
from fastmlp.network import Network
from fastmlp.network.examples import CheckedExamples
from fastmlp.network.rows import checked_rows
from fastmlp.training.batches import Batches, InMemory, RandomOrder, in_order
from fastmlp.training.checkpoints import Checkpoint
from fastmlp.training.dealing import Blocks, LocalRows
from fastmlp.training.divergence import require_finite_inputs
from fastmlp.training.facts import Facts, digest
from fastmlp.training.monitor import Validation
from fastmlp.training.rounds import Rounds, round_stretch, useful_workers
from fastmlp.training.state import TrainingState
from fastmlp.training.stream import MappedStream, should_stream


class GivenRows:
    def __init__(self, X: Any, Y: Any, weights: Any, validation: Any, client: Any) -> None:
        if validation is not None and (not isinstance(validation, tuple | list) or len(validation) not in (2, 3)):
            raise ValueError("validation must be (X, Y) or (X, Y, sample_weight)")
        self.training = (X, Y, weights)
        self.validation = tuple(validation or ())
        self.pins = pins(*self.training, *self.validation)
        self.cluster = cluster_for(client, *self.training, *self.validation)

    def facts(self) -> Facts:
        return {
            "training data": digest(*self.training, cluster=self.cluster),
            "validation data": digest(*self.validation, cluster=self.cluster),
        }

    def validation_for(self, net: Network) -> Validation | None:
        """Checked in full, because the engine would reach a bad row only after an epoch of training."""
        if not self.validation:
            return None
        try:
            if self.cluster and is_dask(self.validation[0]):
                return Blocks(self.cluster, net, *self.validation).mean_loss
            examples = net.examples(*self.validation)
            require_finite_inputs(net.architecture, net.dtype, examples)
        except ValueError as error:
            raise ValueError(f"in the validation rows, {error}") from None
        return examples

    @contextmanager
    def batches_for(
        self, state: TrainingState, seed: int | None, watched: bool, checkpoint: Checkpoint
    ) -> Iterator[Batches | Rounds]:
        """With no `seed` the rows are used in order."""
        X, Y, weights = self.training
        rounds = self._rounds(state, seed, watched, checkpoint)
        if rounds is None and not should_stream(X):
            net = state.net
            examples = CheckedExamples.already(net.architecture, net.dtype, net.examples(X, Y, weights))
            yield InMemory(examples, in_order if seed is None else RandomOrder(seed))
            return
        batches = rounds or MappedStream(state.net, X, Y, weights, state.config.batch_size, seed)
        with closing(batches):
            yield batches

    def _rounds(self, state: TrainingState, seed: int | None, watched: bool, checkpoint: Checkpoint) -> Rounds | None:
        """Rows that are here stay here, unless there is enough to do."""
        X, Y, weights = self.training
        cluster = self.cluster
        blocks = None
        useful = 1
        if cluster:
            blocks = Blocks(cluster, state.net, X, Y, weights) if is_dask(X) else None
            X = X if blocks or should_stream(X) else checked_rows(state.net.architecture, X)
            useful = useful_workers(len(cluster.workers), state, blocks.rows if blocks else X.shape[0], watched)
        workers = checkpoint.remember("workers", lambda: useful)  # their number decides the result
        if workers == 1 and not blocks:
            return None
        if not cluster:
            raise ValueError(f"the checkpoint is of a run on {workers} workers, and needs a cluster to carry on")
        if seed is None:
            raise ValueError("a cluster deals the rows at random, so it cannot keep to shuffle=False")
        kind = Blocks if should_stream(X) else LocalRows
        given = blocks or kind(cluster, state.net, X, Y, weights)
        # A run whose checkpoint has steps but no stretch began with unstretched rounds.
        usual = 1 if checkpoint.get() else round_stretch(state, given.rows, workers)
        return Rounds(given, state, workers, seed, checkpoint.remember("stretch", lambda: usual))
