"""A training state's way into a checkpoint, and back."""

from typing import Any

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.network import Network
from fastmlp.training.checkpoints import Checkpoint, CheckpointRecord, damaged, is_count, of_another_run
from fastmlp.training.clock import Clock
from fastmlp.training.facts import Facts, differences, digest
from fastmlp.training.history import History
from fastmlp.training.state import TrainingState


class Snapshots:
    """A state that has not begun carries on from the checkpoint's last snapshot, if there is one.

    `pieces` is their number in an epoch, and `has_callbacks` whether the run may prune or freeze as it goes.
    """

    def __init__(self, checkpoint: Checkpoint, state: TrainingState, pieces: int, has_callbacks: bool) -> None:
        self.checkpoint = checkpoint
        self.state = state
        self.pieces = pieces
        if not checkpoint.file:
            return
        self.began_with: Facts | None = restrictions(state.net)
        record = checkpoint.get()
        if record and not state.steps:
            try:
                different = self._differences(record, has_callbacks)
                if not different:
                    self._restore(record)
            except (AttributeError, LookupError, TypeError, ValueError):
                raise damaged(checkpoint.file.path) from None
            if different:
                raise of_another_run(checkpoint.file.path, different)

    def keep(self) -> bool:
        """Returns whether it could: rows that come in several pieces are taken up again at the start of one."""
        state = self.state
        net = state.net
        if not self.checkpoint.file or (self.pieces > 1 and len(state.step_losses)):
            return False
        arrays = {name: np.array(values) for name, values in vars(state.history).items()}
        arrays["variables"] = net.variables.copy()
        if net.flat_mask is not None:
            arrays["mask"] = net.flat_mask.copy()
        if not state.finished:
            arrays["moments"] = state.moments.copy()
            arrays["begun"] = np.array(state.piece_losses or state.step_losses)
        if not state.finished and state.best is not None:
            arrays["best"] = state.best
        value = {
            "steps": state.steps,
            "pieces": self.pieces,
            "frozen": sorted(map(int, net.frozen)),
            "began_with": self.began_with,
            "seconds": state.clock.seconds if state.config.time_limit else 0.0,
            "first_step": state.clock.first_step,
        }
        self.checkpoint.put(value, arrays)
        return True

    def _differences(self, record: CheckpointRecord, has_callbacks: bool) -> list[str]:
        """The network may be as the run began with it, or as the run's callbacks have left it."""
        value, arrays = record
        if value["pieces"] not in (None, self.pieces):
            return [f"its rows were read in {value['pieces']} piece(s), and are now read in {self.pieces}"]
        now = restrictions(self.state.net)
        reached = Network.from_architecture(self.state.net.architecture, arrays["variables"])
        _restrict(reached, value, arrays)
        began_with = value["began_with"]
        if began_with is None:  # not recorded; only a callback can have made it differ from what was reached
            began_with = {} if has_callbacks and not now else restrictions(reached)
        return [] if now == restrictions(reached) else differences(began_with, now)

    def _restore(self, record: CheckpointRecord) -> None:
        value, arrays = record
        state = self.state
        if not is_count(value["steps"]) or not 0 <= (value["first_step"] or 0) <= value["seconds"]:
            raise ValueError("no run reaches these numbers")
        self.began_with = value["began_with"]
        _restrict(state.net, value, arrays)
        state.net.variables = arrays["variables"]
        state.history = History(**{name: arrays[name].ravel().tolist() for name in vars(state.history)})
        state.steps = value["steps"]
        state.clock = Clock(value["seconds"], value["first_step"])
        state.ended = "moments" not in arrays  # which only an unfinished run needs
        if state.ended:
            return
        state.moments[:] = arrays["moments"].reshape(state.moments.shape)
        if "best" in arrays:
            state.best = arrays["best"].reshape(state.initial.shape)
        begun = arrays["begun"].ravel()
        if self.pieces == 1:
            state.step_losses = begun
        else:
            state.piece_losses = begun.tolist()


def restrictions(net: Network) -> Facts:
    """What training keeps as it is, so that a checkpoint must not overwrite it."""
    facts: Facts = {}
    if net.flat_mask is not None:
        net.apply_masks()
        facts["masks"] = digest(net.flat_mask)
    if net.frozen:
        facts["frozen"] = sorted(map(int, net.frozen))
        fixed = [slot.view(net.variables) for slot in net.architecture.slots if slot.layer in net.frozen]
        facts["frozen layers' weights"] = digest(*fixed)
    return facts


def _restrict(net: Network, value: dict[str, Any], arrays: dict[str, Array]) -> None:
    if not all(map(is_count, value["frozen"])):
        raise ValueError("a layer's number is no whole number")
    net.frozen = set(value["frozen"])
    if "mask" in arrays or net.flat_mask is not None:
        mask = arrays.get("mask", np.ones(net.n_parameters, bool))
        net.masks = net.architecture.views(mask.reshape(net.n_parameters), "weights")
