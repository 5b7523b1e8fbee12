"""The mathematics, each piece written once as arithmetic over a namespace `xp` that the engine supplies."""

from fastmlp.formulas.activations import ACTIVATIONS, Activation
from fastmlp.formulas.augmentation import Augmentation
from fastmlp.formulas.losses import Loss, huber, quantile
from fastmlp.formulas.optimizers import SGD, Adam, AdamW

__all__ = ["ACTIVATIONS", "SGD", "Activation", "Adam", "AdamW", "Augmentation", "Loss", "huber", "quantile"]
