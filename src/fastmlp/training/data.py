"""The rows that `train` is given, and how the loop gets at them: in memory, streamed, or on a cluster."""

from typing import Any

import numpy as np

from fastmlp.cluster.connection import cluster_for, digest_on
from fastmlp.cluster.dealing import Blocks
from fastmlp.cluster.partitions import is_dask
from fastmlp.cluster.rounds import Rounds, useful_workers
from fastmlp.core import checks
from fastmlp.engines.contract import Examples
from fastmlp.network import Network
from fastmlp.training.checkpoints import Checkpoint, Facts
from fastmlp.training.piecewise import Source
from fastmlp.training.stream import MappedStream, should_stream
from fastmlp.training.trainer import Trainer, Validation


class Data:
    def __init__(self, X: Any, Y: Any, weights: Any, validation: Any, client: Any) -> None:
        if validation is not None and (not isinstance(validation, tuple | list) or len(validation) not in (2, 3)):
            raise ValueError("validation must be (X, Y) or (X, Y, sample_weight)")
        self.training, self.validation = (X, Y, weights), validation
        self.cluster = cluster_for(client, *self.training, *(validation or ()))

    def facts(self) -> Facts:
        parts = {"training data": self.training, "validation data": self.validation or ()}
        return {name: digest_on(self.cluster, *part) for name, part in parts.items()}

    def validation_for(self, net: Network) -> Validation | None:
        """Checked in full, because the engine would reach a bad row only after an epoch of training."""
        if self.validation is None:
            return None
        try:
            if self.cluster and is_dask(self.validation[0]):
                return Blocks(self.cluster, net, *self.validation).mean_loss
            examples = net.examples(*self.validation)
            if isinstance(examples.X, np.ndarray):
                checks.require_finite("X", examples.X, net.dtype, net.architecture.input_scale)
        except ValueError as error:
            raise ValueError(f"in the validation rows, {error}") from None
        return examples

    def rows_for(
        self, trainer: Trainer, seed: int | None, epochs: int, watched: bool, checkpoint: Checkpoint
    ) -> Examples | Source:
        """With no `seed` the rows are used in order."""
        (X, Y, weights), net, cluster = self.training, trainer.net, self.cluster
        blocks = Blocks(cluster, net, X, Y, weights) if cluster and is_dask(X) else None
        X = X if blocks or should_stream(X) else checks.inputs(X, net.sizes[0])
        rows = blocks.rows if blocks else X.shape[0]
        workers = useful_workers(len(cluster.workers), trainer, rows, epochs, watched) if cluster else 1
        workers = checkpoint.remember("workers", lambda: workers)  # their number decides the result
        if workers > 1 and not cluster:
            raise ValueError(f"the checkpoint is of a run on {workers} workers, and needs a cluster to carry on")
        if cluster and (blocks or workers > 1):
            if seed is None:
                raise ValueError("a cluster deals the rows at random, so it cannot keep to shuffle=False")
            return Rounds(blocks or Blocks(cluster, net, X, Y, weights), trainer, workers, seed)
        if should_stream(X):
            return MappedStream(net, X, Y, weights, trainer.batch_size, seed)
        return net.examples(X, Y, weights)
