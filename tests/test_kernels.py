"""The machine code itself: what it may touch, what it leaves behind, and how it is cached."""

import re
import sys

import numpy as np
import pytest
from helpers import run_python
from llvmlite import binding

import fastmlp
from fastmlp.engines.cpu.jit.machine_code import optimised
from fastmlp.engines.cpu.kernels.entries import write_program
from fastmlp.engines.cpu.targets import SHAPES, Target, target_machine
from fastmlp.training import InMemory, RunConfig, TrainingState, advance

TINY = "import fastmlp; print(fastmlp.Network([2, 1], seed=0)([1, 2]))"


@pytest.mark.parametrize(
    ("shapes", "triple", "cpu", "multiply_add"),
    [
        ("avx512", "x86_64-unknown-linux-gnu", "sapphirerapids", r"vfmadd\w+ps.*%zmm"),
        ("avx512", "x86_64-unknown-linux-gnu", "znver5", r"vfmadd\w+ps.*%zmm"),
        ("avx2", "x86_64-pc-windows-msvc-elf", "haswell", r"vfmadd\w+ps.*%ymm"),
        ("neon", "aarch64-unknown-linux-gnu", "neoverse-n1", r"fmla\s+v\d+\.4s"),
    ],
)
def test_tiles_keep_their_sums_in_registers_on_each_cpu(shapes, triple, cpu, multiply_add):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    target = Target(triple, cpu, "", SHAPES[shapes])
    assembly = target_machine(target).emit_assembly(optimised(write_program(target, np.dtype(np.float32))))
    tiles = re.findall(r"^(?:dense|skipping)_tiles_\w+:.*?\.Lfunc_end", assembly, re.M | re.S)
    assert len(tiles) == sum(SHAPES[shapes].tile_rows) + SHAPES[shapes].row_vectors
    for tile in tiles:
        loops = [block for block in re.split(r"^\.LBB\w+:", tile, flags=re.M) if re.search(multiply_add, block)]
        assert loops
        assert not any(re.search(r"%[yz]mm.*\(%rsp|\(%rsp.*%[yz]mm|\bq\d+.*\[sp", loop) for loop in loops)


@pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")
@pytest.mark.parametrize("side", ["before", "after"])
def test_no_kernel_touches_memory_outside_its_arrays(side):
    """Each array lies against a page that faults, and the engine's own have only their stated padding."""
    done = run_python(
        f"""
        import ctypes, mmap, numpy as np, scipy.sparse
        from fastmlp.core import arrays

        def fenced(count, dtype, spare=0):
            size, page = count * np.dtype(dtype).itemsize, mmap.PAGESIZE
            inner = -(-(size + spare) // page) * page
            raw = np.frombuffer(mmap.mmap(-1, inner + 2 * page), np.uint8)
            for fence in (0, page + inner):
                assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(raw.ctypes.data + fence), page, 0) == 0
            start = page if "{side}" == "before" else page + inner - size - spare
            return raw[start : start + size].view(dtype)

        def copied(array):
            copy = fenced(array.size, array.dtype).reshape(array.shape)
            copy[:] = array
            return copy

        from fastmlp.network import network
        from fastmlp.engines import gradient
        from fastmlp.engines.cpu.plans import memory, step
        for module in (network, gradient, memory, step):
            module.padded_zeros = lambda count, dtype: fenced(count, dtype, arrays.CACHE_LINE)
        import fastmlp, helpers
        for seed in range(120):
            dtype = (np.float32, np.float64)[seed % 2]
            net, X, Y = helpers.random_problem(seed, dtype, widest=300)
            options = helpers.random_options(seed, net, len(X))
            X = copied((X != 0).astype(("f4", "f8", "u1")[seed % 3]))
            Y = copied(Y.astype(dtype) if Y.ndim == 2 else Y)
            for rows in (X, scipy.sparse.csr_array(X)):
                fastmlp.train(net, rows, Y, **options, threads=1 + seed % 2)
                fastmlp.train(net, rows, Y, **options, precision="bfloat16" if seed % 4 == 0 else None)
                net(rows), net.activations(rows), net.gradient(rows, Y)
            net.engine.input_gradient(X, 0), net(X[-1:])
        print("survived")
        """
    )
    assert done.stdout == "survived\n"


def test_decaying_optimizer_state_never_becomes_subnormal():
    net = fastmlp.Network([2, 1], seed=0)
    state = TrainingState(net, RunConfig(fastmlp.Adam(beta2=0.9), batch_size=1))
    seen = []
    advance(state, InMemory(net.examples([[1, 1]], [3])), 1)
    for _ in range(40):
        advance(state, InMemory(net.examples([[0, 1]], [3])), 30)
        seen += list(np.abs(state.moments[:, 0]))
    assert seen[0] > 0 == seen[-1]
    assert all(value == 0 or value >= np.finfo(np.float32).tiny for value in seen)
    assert np.float32(1e-38) * np.float32(0.5) > 0, "the caller's own arithmetic keeps its subnormals"


def test_kernels_compile_once_and_a_damaged_cache_is_replaced(tmp_path):
    first, second = (run_python(TINY, FASTMLP_CACHE=str(tmp_path)) for _ in range(2))
    assert "compiling the float32 engine" in first.stderr
    assert (second.stdout, second.stderr) == (first.stdout, "")
    (stored,) = (tmp_path / "kernels").iterdir()
    stored.write_bytes(stored.read_bytes()[:5000])
    assert run_python(TINY, FASTMLP_CACHE=str(tmp_path)).stdout == first.stdout


def test_an_unwritable_cache_costs_only_time(tmp_path):
    (tmp_path / "file").touch()
    done = run_python(TINY, FASTMLP_CACHE=str(tmp_path / "file" / "cache"))
    assert "FASTMLP_CACHE" in done.stderr
    assert done.stdout == f"{fastmlp.Network([2, 1], seed=0)([1, 2])}\n"


def test_importing_and_help_load_no_heavy_library():
    source = "import sys, fastmlp.cli.main; print({'numpy', 'llvmlite', 'sklearn'} & set(sys.modules))"
    assert run_python(source).stdout == "set()\n"
