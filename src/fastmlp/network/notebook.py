"""A model's layers as HTML, for a notebook. It has no script or style sheet, and suits light and dark themes."""

from collections import Counter
from html import escape
from itertools import pairwise

from fastmlp.layers import Architecture

# How many are shown.
MAX_KINDS = 4
MAX_LAYERS = 12
MAX_NEURONS = 7
# In pixels.
COLUMN = 76
ROW = 19
RADIUS = 6.5
COLOUR = "#3d8fd1"


def architectures_html(architectures: list[Architecture], title: str) -> str:
    """Equal architectures are shown once."""
    kinds = Counter(architectures)
    blend = f"{len(architectures)} networks, " if len(architectures) > 1 else ""
    heading = f"<b>{escape(title)}</b>: {blend}{sum(each.n_parameters for each in architectures):,} parameters"
    parts = [_kind(architecture, count) for architecture, count in kinds.most_common(MAX_KINDS)]
    more = f"<div>and {len(kinds) - MAX_KINDS} more shapes</div>" if len(kinds) > MAX_KINDS else ""
    return f'<div class="fastmlp-layers"><div>{heading}</div>{"".join(parts)}{more}</div>'


def _kind(architecture: Architecture, count: int) -> str:
    last = len(architecture.sizes) - 1
    layers = [*range(min(last, MAX_LAYERS)), last]
    caption = f"{escape(architecture.loss.name)} loss" + (f"; {count} like this" if count > 1 else "")
    caption += f"; layers {MAX_LAYERS} to {last - 1} are not shown" if last > MAX_LAYERS else ""
    rows = "".join(_cells("td", *_facts(architecture, layer)) for layer in layers)
    table = f"<table>{_cells('th', 'layer', 'neurons', 'activation', 'parameters')}{rows}</table>"
    side_by_side = "display:flex;flex-wrap:wrap;align-items:center;gap:8px 24px;margin-top:8px"
    diagram = _diagram([architecture.sizes[layer] for layer in layers])
    return f'<div style="{side_by_side}">{diagram}<div>{table}<small>{caption}</small></div></div>'


def _facts(architecture: Architecture, layer: int) -> tuple[str, str, str, str]:
    size = "×".join(f"{side:,}" for side in architecture.shapes[layer])
    if not layer:
        return "input", size, "", ""
    parameters = architecture.offsets[layer] - architecture.offsets[layer - 1]
    return str(layer), size, architecture.activations[layer - 1].name, f"{parameters:,}"


def _cells(tag: str, *cells: str) -> str:
    style = "text-align:right;padding:2px 8px"
    return "<tr>" + "".join(f'<{tag} style="{style}">{escape(cell)}</{tag}>' for cell in cells) + "</tr>"


def _diagram(sizes: list[int]) -> str:
    columns = [_places(number, size) for number, size in enumerate(sizes)]
    links = "".join(f"M{x} {y}L{u} {v}" for left, right in pairwise(columns) for x, y in left for u, v in right)
    neurons = "".join(f'<circle cx="{x}" cy="{y}" r="{RADIUS}"/>' for column in columns for x, y in column)
    labels = "".join(
        _text(column[0][0], ROW * (MAX_NEURONS + 1), f"{size:,}")
        + (_text(column[0][0], ROW * MAX_NEURONS / 2 + 4, "⋮") if size > MAX_NEURONS else "")
        for column, size in zip(columns, sizes, strict=True)
    )
    size = f'width="{COLUMN * len(sizes)}" height="{ROW * (MAX_NEURONS + 1.4):g}"'
    return (
        f'<svg {size} role="img" aria-label="Layers of {", ".join(map(str, sizes))} neurons">'
        f'<path d="{links}" stroke="currentColor" opacity="0.2" fill="none"/><g fill="{COLOUR}">{neurons}</g>{labels}'
        "</svg>"
    )


def _places(number: int, size: int) -> list[tuple[float, float]]:
    """A layer with too many neurons has a gap in the middle."""
    shown = min(size, MAX_NEURONS)
    rows = [row for row in range(shown) if size == shown or row != shown // 2]
    return [(COLUMN * (number + 0.5), ROW * (row + (MAX_NEURONS - shown + 1) / 2)) for row in rows]


def _text(x: float, y: float, text: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="middle" font-size="12" fill="currentColor">{text}</text>'
