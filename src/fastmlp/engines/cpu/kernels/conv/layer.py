"""Where a convolutional layer's things are, as a kernel sees them."""

from collections.abc import Iterator
from typing import NamedTuple

from fastmlp.engines.cpu.conv_layout import ConvRecord, PerChannel
from fastmlp.engines.cpu.jit.flow import span
from fastmlp.engines.cpu.jit.program import program
from fastmlp.engines.cpu.jit.values import Index, Pointer, Value, first_lanes
from fastmlp.engines.cpu.kernels.workspace import Workspace

BYTES_AHEAD = 2048


class ConvView(NamedTuple):
    """One thread's view of the layer with this number. As everywhere in the kernels, layer 0 is the input."""

    space: Workspace
    number: Value

    @property
    def record(self) -> ConvRecord:
        record: ConvRecord = self.space.plan.convs[self.number - 1]
        return record

    @property
    def below(self) -> "ConvView":
        return self._replace(number=self.number - 1)

    def shared(self, offset: Index) -> Pointer:
        start: Pointer = self.space.plan.arena
        return start + offset

    def input_map(self, offset: Value, picture: Index = 0) -> Pointer:
        return self.space.private(offset + picture * self.record.input_size)

    def output_map(self, offset: Value, picture: Index = 0) -> Pointer:
        return self.space.private(offset + picture * self.record.output_size)

    def kept(self, offset: Value, row: Value, channel: Index) -> Pointer:
        """For a row and a vector of channels, that vector at each position in turn.

        The vectors lie in the order of `channel_vectors`, so that a pass over some rows reads straight on.
        """
        conv = self.record
        before = conv.pitch - program().lanes - channel
        return self.shared(offset + row % conv.kept_rows * conv.kept_row_size + before * conv.positions)

    def per_channel(self, which: PerChannel) -> Pointer:
        return self.shared(self.record.channel_vectors + self.record.pitch * int(which))

    def channel_vectors(self) -> Iterator[tuple[Value, Value]]:
        """Each vector's first channel, and its lanes that are channels.

        The last comes first: in a flat row it runs on into the next pixel, which the others then put right.
        """
        conv = self.record
        for done in span(0, conv.pitch, program().lanes):
            channel = conv.pitch - program().lanes - done
            yield channel, first_lanes(conv.channels - channel)

    def positions(self, *kept: Pointer) -> Iterator[tuple[Value, Value]]:
        """Each position, and its index in what `kept` gives. Those that are named are fetched ahead."""
        step = self.record.kept_step
        for position in span(0, self.record.positions):
            index = position * step
            for each in kept:
                (each + index).prefetch(BYTES_AHEAD)
            yield position, index
