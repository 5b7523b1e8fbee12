"""A stand-in for `torch.cuda` on the CPU, which is as strict as a CUDA graph.

A capture changes no memory. A replay runs none of our Python: it repeats the recorded operations, with the recorded
numbers, on the recorded memory, which the graph does not keep alive.
"""

import inspect
import itertools
import weakref
from contextlib import contextmanager, nullcontext

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten
WAITING = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
ALLOCATING = {aten.empty, aten.empty_like, aten.new_empty}


def tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


class Capturable(TorchDispatchMode):
    """Refuses what a capture refuses, and lists the operations that would be kernels."""

    def __init__(self, place):
        super().__init__()
        self.place, self.kernels = place, []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        # Indexing has a shape that depends on the data only if it is by a mask.
        by_numbers = operation is aten.index.Tensor and all(each.dtype == torch.int64 for each in tensors(args[1]))
        assert by_numbers or not WAITING & set(operation.tags), f"{operation} waits for the device"
        assert operation is not aten.lift_fresh.default, "a tensor is made from the host's data"
        self.before(tensors((args, kwargs)))
        result = operation(*args, **kwargs)
        assert {each.device for each in tensors((args, kwargs, result))} <= {self.place}, f"{operation} uses the host"
        if not operation.is_view and operation.overloadpacket not in ALLOCATING:
            self.kernels.append(self.entry(operation, args, kwargs, result))
        self.after(tensors(result))
        return result

    def before(self, inputs):
        pass

    def entry(self, operation, args, kwargs, result):
        return operation

    def after(self, outputs):
        pass


class Address:
    def __init__(self, tensor):
        self.storage, self.dtype = weakref.ref(tensor.untyped_storage()), tensor.dtype
        self.layout = tensor.storage_offset(), tensor.shape, tensor.stride()

    def tensor(self):
        assert self.storage() is not None, "the graph uses memory that has been freed"
        return torch.empty(0, dtype=self.dtype).set_(self.storage(), *self.layout)


class Recorder(Capturable):
    def __init__(self):
        super().__init__(torch.device("cpu"))
        self.own, self.borrowed = {}, {}

    def before(self, inputs):
        for storage in (each.untyped_storage() for each in inputs):
            if id(storage) not in self.own and id(storage) not in self.borrowed:
                self.borrowed[id(storage)] = storage, storage.clone()

    def entry(self, operation, args, kwargs, result):
        return operation, *tree_map_only(torch.Tensor, Address, (args, kwargs, result))

    def after(self, outputs):
        storages = (each.untyped_storage() for each in outputs)
        self.own |= {id(storage): storage for storage in storages if id(storage) not in self.borrowed}

    def undo(self):
        while self.borrowed:
            storage, contents = self.borrowed.popitem()[1]
            storage.copy_(contents)
        for storage in self.own.values():
            storage.fill_(255)  # NaN


class Stream:
    device = torch.device("cpu")

    def __init__(self):
        self.workspace = 0  # counts up whenever PyTorch would free it


class Graph:
    def __init__(self, cuda):
        self.cuda, self.stream = cuda, None

    def replay(self):
        assert self.cuda.capturing is None, "a replay during a capture"
        assert self.workspace == self.stream.workspace, "the graph's cuBLAS workspace has been freed"
        self.cuda.replays += 1
        for operation, *addresses in self.recorder.kernels:
            args, kwargs, outputs = tree_map_only(Address, Address.tensor, addresses)
            for output, result in zip(tensors(outputs), tensors(operation(*args, **kwargs)), strict=True):
                output.copy_(result)

    def pool(self):
        return self.stream

    def reset(self):
        self.cuda.destroyed_in_capture += self.cuda.capturing is not None
        if self.stream is not None:
            self.stream.workspace += 1
            self.stream = None

    __del__ = reset


class Cuda:
    """One GPU with a pool of two streams, so that steppers soon share one."""

    def __init__(self, monkeypatch):
        self.capturing, self.captures, self.replays, self.destroyed_in_capture = None, 0, 0, 0
        streams = itertools.cycle([Stream(), Stream()])
        self.signature = inspect.signature(torch.cuda.graph)
        replacements = {
            "is_available": lambda: True,
            "device_count": lambda: 1,
            "get_device_capability": lambda device: (7, 5),
            "Stream": lambda device, priority: next(streams),
            "device": nullcontext,
            "stream": nullcontext,
            "CUDAGraph": lambda: Graph(self),
            "graph": self.graph,
        }
        for name, replacement in replacements.items():
            monkeypatch.setattr(torch.cuda, name, replacement)
        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)

    @contextmanager
    def graph(self, *args, **kwargs):
        given = self.signature.bind(*args, **kwargs).arguments
        graph, stream = given["cuda_graph"], given["stream"]
        assert given["capture_error_mode"] == "thread_local", "other threads' CUDA calls would fail"
        assert given["pool"] in (None, stream), "graphs that share memory must share their stream"
        assert self.capturing is None, "two captures at once"
        graph.stream, graph.workspace, graph.recorder = stream, stream.workspace, Recorder()
        self.capturing, self.captures = graph, self.captures + 1
        try:
            with graph.recorder:
                yield
        finally:
            self.capturing = None
            graph.recorder.undo()
