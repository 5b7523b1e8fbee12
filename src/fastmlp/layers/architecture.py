"""A network without its parameters."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

from fastmlp.core.arrays import Array, Shape
from fastmlp.formulas.activations import BY_NAME, Activation
from fastmlp.formulas.losses import Loss, Objective, objective
from fastmlp.layers.conv import Conv, ConvLayer
from fastmlp.layers.dense import DenseLayer
from fastmlp.layers.slots import PARAMETER_ROLES, STATISTIC_ROLES, Role, Slot

Layer: TypeAlias = DenseLayer | ConvLayer


@dataclass(frozen=True)
class Architecture:
    """Layers and a loss, and the table that lays their arrays out in one flat vector of variables.

    That vector holds each layer's parameters in turn, and after them all the averaged statistics of normalisation.

    Parameters
    ----------
    layers : any convolutional ones, and then the dense ones.
    loss : what training descends on.
    input_scale : the factor on the inputs.

    Examples
    --------
    >>> from fastmlp import Network
    >>> architecture = Network([3, 4, 2]).architecture
    >>> architecture.slots[1]
    Slot(layer=0, role='biases', offset=12, shape=(4,))
    >>> architecture.n_parameters, architecture.work
    (26, 20)
    """

    layers: tuple[Layer, ...]
    loss: Loss
    input_scale: float = 1.0

    @cached_property
    def shapes(self) -> tuple[Shape, ...]:
        """Of one row of the input, and of each layer's values."""
        return (self.layers[0].input_shape, *(layer.output_shape for layer in self.layers))

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """The number of values in each of the `shapes`."""
        return (self.layers[0].inputs, *(layer.outputs for layer in self.layers))

    @property
    def specs(self) -> list[int | Shape | Conv]:
        """The list that `Network` takes to build these layers."""
        first = self.shapes[0]
        return [first if len(first) > 1 else first[0], *(layer.spec for layer in self.layers)]

    @cached_property
    def activations(self) -> tuple[Activation, ...]:
        return tuple(layer.activation for layer in self.layers)

    @cached_property
    def convolutions(self) -> int:
        """How many layers, from the first, are convolutional."""
        return sum(isinstance(layer, ConvLayer) for layer in self.layers)

    @property
    def takes_any_width(self) -> bool:
        """Without a dense layer, the same weights serve pictures of any width, and signals of any length."""
        return self.convolutions == len(self.layers)

    @property
    def channels(self) -> int:
        """The outputs at each position, over which a softmax runs. A dense layer has one position."""
        return self.shapes[-1][-1]

    @property
    def positions(self) -> int:
        return self.sizes[-1] // self.channels

    @cached_property
    def work(self) -> int:
        """Multiply-adds in one row's forward pass."""
        return sum(layer.work for layer in self.layers)

    @property
    def objective(self) -> Objective:
        return objective(self.loss, self.activations[-1])

    @property
    def is_built_in(self) -> bool:
        """False if a formula is the user's own."""
        return self.loss.is_built_in and all(BY_NAME.get(each.name) is each for each in self.activations)

    @cached_property
    def slots(self) -> tuple[Slot, ...]:
        """Every array, in the order of the flat vector."""
        slots: list[Slot] = []
        for roles in (PARAMETER_ROLES, STATISTIC_ROLES):
            for number, layer in enumerate(self.layers):
                for role, shape in layer.shapes.items():
                    if role in roles:
                        offset = slots[-1].span.stop if slots else 0
                        slots.append(Slot(number, role, offset, shape))
        return tuple(slots)

    @cached_property
    def layer_slots(self) -> tuple[dict[Role, Slot], ...]:
        """For each layer, its slots by role."""
        grouped: tuple[dict[Role, Slot], ...] = tuple({} for _ in self.layers)
        for slot in self.slots:
            grouped[slot.layer][slot.role] = slot
        return grouped

    @cached_property
    def n_parameters(self) -> int:
        return int(max(slot.span.stop for slot in self.slots if slot.role in PARAMETER_ROLES))

    @property
    def n_variables(self) -> int:
        return int(self.slots[-1].span.stop)

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        """Where each layer's parameters start, and last where all of them end."""
        return (*(slots["weights"].offset for slots in self.layer_slots), self.n_parameters)

    def views(self, flat: Array, role: Role) -> list[Array]:
        """Each layer's array of one role, as a view of `flat`. It is empty for a layer that has none."""
        return [slots[role].view(flat) if role in slots else flat[:0] for slots in self.layer_slots]

    def split(self, flat: Array) -> tuple[list[Array], list[Array]]:
        """The views of the weights, and those of the biases."""
        return self.views(flat, "weights"), self.views(flat, "biases")

    def spans(self, without: frozenset[int]) -> list[slice]:
        """The parameters without some layers, in as few pieces as can be."""
        cuts = (-1, *sorted(without), len(self.layers))
        return [slice(self.offsets[low + 1], self.offsets[high]) for low, high in pairwise(cuts) if high > low + 1]
