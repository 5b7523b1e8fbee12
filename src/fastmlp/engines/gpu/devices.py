"""Where work on tensors runs: as plain calls on the CPU, or as CUDA graphs."""

import threading
import weakref
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

import torch

Graphs: TypeAlias = dict[Hashable, torch.cuda.CUDAGraph]
BFLOAT16_FROM = (8, 0)  # the compute capability that multiplies bfloat16 into float32

# PyTorch allows one capture at a time in a process, and its streams come from a small shared pool,
# so work from another thread could land in a capture. Threads therefore take turns.
_TURN = threading.Lock()
# Destroying a graph frees the cuBLAS workspace of its stream, which all graphs captured on that stream use.
# So a stream has the graphs of one `Gpu` at a time, and they are destroyed together.
_on_stream: dict[torch.cuda.Stream, Graphs] = {}
_abandoned: list[Graphs] = []


def require_gpu(index: int) -> None:
    if not torch.backends.cuda.is_built():  # type: ignore[no-untyped-call]
        raise ValueError(f"no GPU can be used: PyTorch {torch.__version__} is built for the CPU only, without CUDA")
    if not torch.cuda.is_available():
        raise ValueError("no GPU was found. Check the driver with nvidia-smi, and CUDA_VISIBLE_DEVICES")
    count = torch.cuda.device_count()
    if index >= count:
        raise ValueError(f"there is no GPU cuda:{index}; the last one here is cuda:{count - 1}")


def open_device(name: str) -> "Device":
    if name == "cpu":
        return Device(torch.device(name))
    try:
        gpu = Gpu(torch.device(name))
        with _TURN:
            torch.ones(1, device=gpu.place).item()  # only a kernel shows whether this build of PyTorch suits the GPU
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"the GPU {name} cannot be used: {cause}") from error
    return gpu


class Device:
    """The CPU. Each stepper opens a device of its own, and touches its tensors only during a `turn`."""

    multiplies_bfloat16 = False

    def __init__(self, place: torch.device) -> None:
        self.place = place

    @contextmanager
    def turn(self) -> Iterator[None]:
        """The modes that the caller may have set for their own PyTorch code do not apply inside."""
        with torch.inference_mode(False), torch.autocast(self.place.type, enabled=False):
            yield

    def launch(self, key: Hashable, work: Callable[[], None]) -> None:
        """Do `work`. For one key it must always be the same operations on the same memory, until `forget`."""
        work()

    def forget(self) -> None:
        """Call it before replacing any memory that launched work has used."""


class Gpu(Device):
    def __init__(self, place: torch.device) -> None:
        # The priority picks a pool of streams that the caller's own PyTorch code seldom draws from.
        self.stream = torch.cuda.Stream(place, priority=-1)  # type: ignore[no-untyped-call]
        super().__init__(self.stream.device)
        self.multiplies_bfloat16 = torch.cuda.get_device_capability(self.place) >= BFLOAT16_FROM
        self.graphs: Graphs = {}
        weakref.finalize(self, _abandon, self.graphs).atexit = False

    @contextmanager
    def turn(self) -> Iterator[None]:
        with _TURN, torch.cuda.device(self.place), torch.cuda.stream(self.stream), super().turn():
            _destroy_abandoned()
            others = _on_stream.get(self.stream, self.graphs)
            if others is not self.graphs:
                others.clear()
            _on_stream[self.stream] = self.graphs
            try:
                yield
            except torch.cuda.OutOfMemoryError as error:
                advice = "Use fewer rows, a smaller batch or a smaller network, or train on the CPU."
                raise MemoryError(f"The GPU {self.place} is full. {advice}") from error

    def launch(self, key: Hashable, work: Callable[[], None]) -> None:
        if key in self.graphs:
            self.graphs[key].replay()
        else:
            work()  # a capture does no work, and cannot set up cuBLAS or the constants: this does both
            self.graphs[key] = self._capture(work)

    def forget(self) -> None:
        self.graphs.clear()

    def _capture(self, work: Callable[[], None]) -> torch.cuda.CUDAGraph:
        # Our graphs never overlap and leave no results in their own memory, so they can share it.
        graph = torch.cuda.CUDAGraph()
        pool = next((each.pool() for each in self.graphs.values()), None)
        try:
            with torch.cuda.graph(graph, pool, self.stream, capture_error_mode="thread_local"):
                work()
        except BaseException:
            self.forget()
            graph.reset()  # now, and not whenever the traceback lets go of it
            raise
        return graph


def _abandon(graphs: Graphs) -> None:
    """The garbage collector may call this at any time, and destroying a graph would spoil a capture under way."""
    _abandoned.append(graphs)
    if _TURN.acquire(blocking=False):
        try:
            _destroy_abandoned()
        finally:
            _TURN.release()


def _destroy_abandoned() -> None:
    while _abandoned:
        _abandoned.pop().clear()
