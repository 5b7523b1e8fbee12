"""Prediction: microseconds for one row, and milliseconds for 100,000."""

import io
import tracemalloc
import warnings
from functools import partial

import jax
import numpy as np
import onnxruntime
import torch

from benchmarks import limit
from benchmarks.peers import SHAPES
from benchmarks.timing import figure, header, lead, race, row

MANY = 100_000


def onnx_session(model, shape, threads):
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        example = (torch.from_numpy(np.zeros((1, shape.sizes[0]), shape.dtype)),)
        torch.onnx.export(model, example, file, input_names=["x"], dynamic_axes={"x": [0]}, dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(file.getvalue(), options)
    return lambda X: session.run(None, {"x": X})[0]


def predictors(shape):
    """Functions from a NumPy array of rows to a NumPy array of outputs, all with He's starting weights."""
    net, model, fitted = shape.network(), shape.torch_model().eval(), shape.sklearn_model()
    classes = {"classes": np.arange(shape.sizes[-1])} if shape.classifies else {}
    fitted.partial_fit(*shape._replace(steps=1).data(), **classes)
    if shape.classifies:
        model.append(torch.nn.Softmax(1))
    for layer, W, b in zip(model[::2], net.weights, net.biases, strict=False):
        layer.load_state_dict({"weight": torch.tensor(W), "bias": torch.tensor(b)})
    parameters, last = shape.jax_parameters(), jax.nn.softmax if shape.classifies else jax.nn.identity
    in_jax = jax.jit(lambda parameters, X: last(shape.jax_forward(parameters, X)))
    return {
        "scikit-learn": fitted.predict_proba if shape.classifies else fitted.predict,
        "PyTorch": lambda X: model(torch.from_numpy(X)).numpy(),
        "JAX": lambda X: np.asarray(in_jax(parameters, X)),
        "ONNX Runtime": onnx_session(model, shape, 0),
        "ONNX Runtime, 1 thread": onnx_session(model, shape, 1),
        "fastmlp": net,
    }


def one_by_one(predict, rows):
    for each in rows:
        predict(each)


def working_megabytes(net, X):
    tracemalloc.start()
    size = net(X).nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (peak - size) / 2**20


@torch.inference_mode()
def main():
    peak, singles, batches = limit.flops(), [], []
    for name, shape in SHAPES.items():
        X, contenders = shape._replace(batch=MANY, steps=1).data()[0], predictors(shape)
        np.testing.assert_allclose(contenders["fastmlp"](X[:9]), contenders["ONNX Runtime"](X[:9]), atol=1e-4)
        rows = list(X[:1000, None].copy())
        times = race({peer: partial(one_by_one, predict, rows) for peer, predict in contenders.items()})
        singles.append((name, *(figure(time * 1e3) for time in times.values()), f"{lead(times):.2f}×"))
        times = race({peer: partial(predict, X) for peer, predict in contenders.items()}, rounds=3)
        share = 2 * shape.weights * MANY / times["fastmlp"] / peak
        extras = f"{lead(times):.2f}×", f"{share:.0%}", f"{working_megabytes(shape.network(), X):.1f}"
        batches.append((name, *(figure(time * 1e3) for time in times.values()), *extras))
    for title, more, lines in (("One row, µs", (), singles), ("100,000 rows, ms", ("Of the limit", "MB"), batches)):
        header(title, *contenders, "Lead", *more)
        for line in lines:
            row(*line)
        print()
