"""The machine code itself: what it may touch, what it leaves behind, and how it is cached."""

import re
import sys
from collections import Counter

import numpy as np
import pytest
from helpers import run_python
from llvmlite import binding

import fastmlp
from fastmlp.engines.contract import STEP_COLUMNS, Examples, Method, Steps
from fastmlp.engines.cpu.fields import Int, Reals
from fastmlp.engines.cpu.jit.flow import export
from fastmlp.engines.cpu.jit.machine_code import optimised
from fastmlp.engines.cpu.jit.program import Program
from fastmlp.engines.cpu.jit.values import first_lanes
from fastmlp.engines.cpu.kernels.entries import write_program
from fastmlp.engines.cpu.targets import SHAPES, Target, feature_list, target_machine
from fastmlp.formulas.optimizers import RULES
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
    written = write_program(target, np.dtype(np.float32), convolutions=True)  # which has the dense layers' tiles too
    assembly = target_machine(target).emit_assembly(optimised(written))
    tiles = re.findall(r"^\w+_tiles_\d\w+:.*?\.Lfunc_end", assembly, re.M | re.S)
    kinds = Counter(tile.partition("_")[0] for tile in tiles)
    assert (kinds["dense"], kinds["skipping"]) == (sum(SHAPES[shapes].tile_rows), SHAPES[shapes].row_vectors)
    assert kinds["gathering"] and kinds["window"] > SHAPES[shapes].window_vectors
    for tile in tiles:
        loops = [block for block in re.split(r"^\.LBB\w+:", tile, flags=re.M) if re.search(multiply_add, block)]
        assert loops
        assert not any(re.search(r"%[yz]mm.*\(%rsp|\(%rsp.*%[yz]mm|\bq\d+.*\[sp", loop) for loop in loops)


def test_a_guest_that_lists_sve2_without_sve_gets_no_sve_instruction():
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    triple = "aarch64-unknown-linux-gnu"

    def uses_sve(features):
        written = Program(Target(triple, "generic", features, SHAPES["neon"]), np.dtype(np.float32))
        with written.active():
            export(copy_some, Reals, Int)
        return bool(re.search(r"\bp\d+[./]", target_machine(written.target).emit_assembly(optimised(written))))

    def copy_some(values, count):
        values.store_lanes(8, values.vector(0, first_lanes(count)), first_lanes(count))
        return count

    assert uses_sve("+neon,-sve,+sve2")
    assert not uses_sve(feature_list(triple, {"neon": True, "sve": False, "sve2": True}))
    assert not uses_sve(feature_list(triple, {"neon": True, "sve2": True}))


GUARDED = """
import numpy as np, scipy.sparse
import conv_ways, fastmlp, guard_pages, helpers
from fastmlp import Conv
from fastmlp.engines.cpu.plans import conv_products

guards = guard_pages.Guards("{side}")
guards.install()
from fastmlp.training import state
assert state.padded_zeros == guards.zeros

def exercise(seed, net, X, Y, kinds, **more):
    options = helpers.random_options(seed, net, len(X)) | more
    X = guards.copied((X.reshape(len(X), -1) > 0).astype(("f4", "f8", "u1")[seed % 3]))
    Y = guards.copied(Y.astype(net.dtype) if Y.dtype.kind == "f" else Y)
    for kind in kinds:
        rows = kind(X)
        fastmlp.train(net, rows, Y, **options, threads=1 + seed % 2)
        fastmlp.train(net, rows, Y, **options, precision="bfloat16" if seed % 4 == 0 else None)
        net(rows), net.activations(rows), net.gradient(rows, Y)
    net.engine.input_gradient(X, 0), net(X[-1:])

{problems}
print("survived", guards.buffers > 1000)
"""
DENSE = """
for seed in range(80):
    problem = helpers.random_problem(seed, (np.float32, np.float64)[seed % 2], widest=300)
    exercise(seed, *problem, (np.asarray, scipy.sparse.csr_array))
rng = np.random.default_rng(0)
for seed, sizes in enumerate([(1030, 5, 3), (530, 20, 1), (35, 100, 70), (600, 1, 18), (9, 1, 300, 2)] * 2):
    net = fastmlp.Network(sizes, seed=seed)
    X, Y = (rng.random((601, width)) for width in (sizes[0], sizes[-1]))
    exercise(4 * seed + seed // 5, net, X, Y, (np.asarray,), batch_size=299)
"""
CONVOLUTIONS = """
rng = np.random.default_rng(0)
conv_products._cheapest = chooser = conv_ways.RareWays()
for seed in range(40):
    net, X, Y = conv_ways.varied_problem(seed, (np.float32, np.float64)[seed % 2])
    changes = {"distortion": 1.0, "augmentation": fastmlp.Augmentation(True, 2, 2)} if seed % 10 == 1 else {}
    exercise(seed, net, X, Y, (np.asarray,), **changes)
assert chooser.taken.keys() >= conv_ways.FILTER_WAYS | conv_ways.GRADIENT_WAYS
for seed in range(12):
    loss, classes = ("ctc", "cross_entropy")[seed % 2], 2 + 3 * seed
    net = fastmlp.Network([(4, 30, 1), Conv(5, pool=2), Conv(classes, (2, 3), ("valid", "same"))], loss=loss, seed=0)
    Y = rng.integers(1, classes, (7, 5 if loss == "ctc" else 15))
    exercise(seed, net, rng.standard_normal((7, 120)), Y, (np.asarray,))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")
@pytest.mark.parametrize("side", ["before", "after"])
@pytest.mark.parametrize("problems", [DENSE, CONVOLUTIONS], ids=["dense", "convolutions"])
def test_no_kernel_touches_memory_outside_its_arrays(problems, side):
    assert run_python(GUARDED.format(side=side, problems=problems)).stdout == "survived True\n"


def test_reshaping_the_arrays_under_a_stepper_changes_nothing():
    results = []
    for meddling in (False, True):
        net = fastmlp.Network([6, 5, 2], seed=0)
        X, Y = (np.linspace(-1, 1, 40 * width, dtype=np.float32).reshape(40, width) for width in (6, 2))
        moments = np.zeros((1, net.n_parameters), np.float32)
        stepper = net.engine.stepper(Method(RULES["accumulate"], moments, 40, ()), threads=1)
        stepper.attach(Examples(X, Y), 1)
        if meddling:
            X.shape = Y.shape = (-1, 1)
        stepper.run(Steps(np.arange(40), np.array([0, 40]), np.ones((1, len(STEP_COLUMNS))), 0))
        results.append(moments)
    assert results[0].any()
    np.testing.assert_array_equal(*results)


def test_the_engine_refuses_rows_of_another_width():
    with pytest.raises(ValueError, match=r"shape \(2, 1\), but the network takes \(rows, 1000\)"):
        fastmlp.Network([1000, 1]).engine.predict(np.ones((2, 1), np.float32))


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
    assert "compiling dense layers in float32" in first.stderr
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
