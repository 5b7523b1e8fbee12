"""The Step view: the step that a session is about to take, number by number."""

from fastmlp.core import checks
from fastmlp.explorer import frames
from fastmlp.explorer.sessions import TrainingSession
from fastmlp.explorer.wire import Reply
from fastmlp.insight import backpropagation

MAX_NEURONS = 8


def walk(session: TrainingSession, row: int) -> Reply:
    """`row` counts within the batch."""
    net = session.net
    checks.whole_number("a layer's size here", max(net.sizes), most=MAX_NEURONS)
    with session.lock:
        session.halted()
        rows = session.stepwise.next_rows()
        X = session.data.X[rows]
        Y = session.data.Y[rows]
        place = min(checks.whole_number("the row", row, least=0), len(rows) - 1)
        after = session.stepwise.after_next_step()
        gradients = backpropagation.with_biases(*net.gradient(X, Y))
        updated = backpropagation.with_biases(after.weights, after.biases)
        layers = frames.layers(net)
        for number, layer in enumerate(layers[1:]):
            layer |= {"weights": net.weights[number].copy(), "biases": net.biases[number].copy()}
            layer |= {"gradient": gradients[number], "updated": updated[number]}
        return {
            "number": session.number,
            "steps": session.steps,
            "batch": len(rows),
            "row": backpropagation.row_pass(net, X[place : place + 1], Y[place : place + 1])._asdict()
            | {"place": place},
            "layers": layers,
            "cost": net.cost(X, Y),
            "cost_after": after.cost(X, Y),
            **{name: getattr(session.design, name) for name in ("loss", "optimizer", "rate")},
        }


def nudge(session: TrainingSession, layer: int, neuron: int, source: int, by: float) -> Reply:
    net = session.net
    checks.whole_number("the layer", layer, most=len(net.sizes) - 1)
    checks.whole_number("the neuron", neuron, least=0, most=net.sizes[layer] - 1)
    checks.whole_number("the input", source, least=0, most=net.sizes[layer - 1])
    if not 0 < by <= 1:
        raise ValueError("a nudge is above 0 and at most 1")
    with session.lock:
        session.halted()
        rows = session.stepwise.next_rows()
        X = session.data.X[rows]
        Y = session.data.Y[rows]
        gradient = backpropagation.with_biases(*net.gradient(X, Y))[layer - 1][neuron, source]
        return backpropagation.nudge(net, X, Y, layer, neuron, source, by)._asdict() | {"gradient": gradient}
