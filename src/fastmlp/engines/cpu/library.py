"""The compiled kernels of one precision: compiled on first use, then loaded from the disk cache."""

import contextlib
import ctypes
import hashlib
import os
import sys
import threading
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding

from fastmlp import formulas
from fastmlp.core.files import cache_folder, write_atomically
from fastmlp.engines.contract import STEP_COLUMNS
from fastmlp.engines.cpu.targets import Target, target_machine

DIGEST_BYTES = hashlib.sha256().digest_size


class MachineCode:
    """An object file loaded into this process. Its functions last as long as it does."""

    def __init__(self, target: Target, code: bytes) -> None:
        empty = binding.parse_assembly("", context=binding.create_context())
        self._memory = binding.create_mcjit_compiler(empty, target_machine(target))
        self._memory.add_object_file(binding.ObjectFileRef.from_data(code))
        self._memory.finalize_object()

    def function(self, name: str, *arguments: Any) -> Any:
        """ctypes releases the GIL around each call, so plain Python threads run these in parallel."""
        return ctypes.CFUNCTYPE(ctypes.c_int64, *arguments)(self._memory.get_function_address(name))


class Library(MachineCode):
    """Only training rounds to bfloat16, so that library has no other function."""

    def __init__(self, target: Target, code: bytes) -> None:
        super().__init__(target, code)
        self.train = self.function("train", ctypes.c_void_p, ctypes.c_int64)
        self.predict = self.function("predict", ctypes.c_void_p, ctypes.py_object, ctypes.py_object)
        self.predict_with_pool = self.function("predict_with_pool", *self.predict.argtypes)
        self.stand_by = self.function("stand_by", *self.train.argtypes)
        self.fill_bins = self.function("fill_bins", *[ctypes.py_object] * 3, ctypes.c_int64, ctypes.py_object)
        self.add_normal_product = self.function("add_normal_product", *[ctypes.py_object] * 7)


_libraries: dict[tuple[Target, str, bool], Library] = {}
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    # A fork waits for a compilation in another thread, so that the child finds LLVM's locks free.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def library(target: Target, precision: str, convolutions: bool = False) -> Library:
    key = target, precision, convolutions
    with _lock:
        if key not in _libraries:
            _libraries[key] = Library(target, _cached_code(*key))
        return _libraries[key]


def _cached_code(target: Target, precision: str, convolutions: bool) -> bytes:
    name = f"{precision}-convolution" if convolutions else precision
    path = cache_folder() / "kernels" / f"{name}-{_fingerprint(target)}.o"
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        # Running damaged machine code would crash the process, so the file carries its own checksum.
        if hashlib.sha256(stored[DIGEST_BYTES:]).digest() == stored[:DIGEST_BYTES]:
            return stored[DIGEST_BYTES:]
    layers = "convolutions" if convolutions else "dense layers"
    print(f"fastmlp: compiling {layers} in {precision} for this CPU. Later runs reuse the result.", file=sys.stderr)
    code = _compile(target, precision, convolutions)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, hashlib.sha256(code).digest() + code)
    except OSError as error:
        print(f"fastmlp: cannot keep it ({error}). Set FASTMLP_CACHE to a writable folder.", file=sys.stderr)
    return code


def _compile(target: Target, precision: str, convolutions: bool) -> bytes:
    # Imported late: a process that finds the cache needs none of the generator.
    from fastmlp.engines.cpu.jit.machine_code import object_code
    from fastmlp.engines.cpu.kernels.entries import write_program

    bfloat16 = precision == "bfloat16"
    dtype = np.dtype("float32" if bfloat16 else precision)
    return object_code(write_program(target, dtype, bfloat16, convolutions))


def _fingerprint(target: Target) -> str:
    """Changes with anything that the machine code depends on."""
    digest = hashlib.sha256(repr((target, llvmlite.__version__, object.__basicsize__, STEP_COLUMNS)).encode())
    for folder in (Path(formulas.__file__).parent, Path(__file__).parent):
        for source in sorted(folder.rglob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:24]
