"""A layer of few filters would leave most lanes idle, so several adjacent pixels lie abreast in one vector.

Their windows overlap into one wider window, and the filter is repeated across it: once for each pixel, in that
pixel's own lanes, with zeros elsewhere. The map of sums then has a pitch of a part of a vector.
"""

from dataclasses import replace

import numpy as np

from fastmlp.engines.cpu.conv_layout import AbreastRecord
from fastmlp.engines.cpu.plans.conv_maps import Side, each_with, overlapping_starts

MAX_HALVINGS = 2  # of the pitch; with more, the wider window would be mostly zeros


def halvings(goal: Side, lanes: int) -> range:
    """Those that leave room for the channels, and give no more pixels to a vector than a line has."""
    columns = goal.pixels.shape[2]
    return range(1, min(MAX_HALVINGS + 1, (lanes // goal.channels).bit_length(), columns.bit_length()))


def abreast(source: Side, goal: Side, lines: int, halved: int) -> tuple[Side, AbreastRecord]:
    """The goal with a pixel for each vector and a tap for each pixel of the wider window, and where the taps go."""
    pixels = 1 << halved
    stride = int(goal.corners[0, 0, 1] - goal.corners[0, 0, 0]) // source.pitch
    size = len(goal.taps) // lines
    wide = size + (pixels - 1) * stride
    starts = overlapping_starts(goal.pixels.shape[2], pixels)
    picture_starts = np.arange(len(goal.pixels))[:, None, None] * goal.size
    within = (goal.pixels - picture_starts)[:, :, starts] >> halved
    taps = each_with(np.arange(lines) * source.line, np.arange(wide) * source.pitch)
    side = replace(goal, pixels=picture_starts + within, corners=goal.corners[:, :, starts], taps=taps)
    first_places = each_with(np.arange(lines) * wide, np.arange(size)) * goal.pitch
    return side, AbreastRecord(halved, first_places, stride * goal.pitch + (goal.pitch >> halved))
