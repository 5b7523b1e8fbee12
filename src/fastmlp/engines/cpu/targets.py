"""What the kernel generator knows of each instruction set: vector width and tile shapes, as data."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

from llvmlite import binding

ARM = ("aarch64", "arm64")


@dataclass(frozen=True)
class Shapes:
    """Register tiles that fit an instruction set's vector registers."""

    name: str
    vector_bytes: int
    tile_rows: tuple[int, ...]  # rows of the dense tile that is 1, 2, ... vectors wide
    tile_depth: int  # terms of the widest dense tile that the L1 cache holds
    row_vectors: int  # the widest one-row tile, which skips zeros
    window_vectors: int  # the widest of the convolutions' tiles that do
    cached_bytes: int  # of a filter, that stay in the L1 cache while those tiles run


SHAPES = {
    shapes.name: shapes
    for shapes in (
        Shapes("avx512", 64, (8, 8, 8, 6), tile_depth=112, row_vectors=8, window_vectors=18, cached_bytes=36864),
        Shapes("avx2", 32, (8, 6, 4), tile_depth=192, row_vectors=14, window_vectors=12, cached_bytes=20480),
        Shapes("neon", 16, (8, 8, 6, 5), tile_depth=384, row_vectors=16, window_vectors=16, cached_bytes=32768),
        Shapes("baseline", 16, (8, 4, 3), tile_depth=384, row_vectors=12, window_vectors=12, cached_bytes=20480),
    )
}


@dataclass(frozen=True)
class Target:
    """A CPU to generate code for."""

    triple: str
    cpu: str
    features: str  # LLVM's "+present,-absent" list
    shapes: Shapes
    multiplies_pairs: bool = False  # whether bfloat16 products use the AVX512-BF16 instruction

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def is_arm(self) -> bool:
        return self.triple.startswith(ARM)

    @property
    def gains_from_pairs(self) -> bool:
        """Measured on AMD's cores only. Intel's fast bfloat16 unit is AMX, which has no tile here."""
        return self.multiplies_pairs and self.cpu.startswith("znver")

    @property
    def vectors_a_cycle(self) -> int:
        """Of multiply-adds. Zen 4 works through a 512-bit vector in halves."""
        return 1 if (self.cpu, self.shapes.name) == ("znver4", "avx512") else 2

    def lanes(self, itemsize: int) -> int:
        return self.shapes.vector_bytes // itemsize

    def has(self, *features: str) -> bool:
        return {f"+{feature}" for feature in features} <= set(self.features.split(","))


@cache
def host() -> Target:
    """This machine. `FASTMLP_TARGET` picks other tile shapes; LLVM splits vectors that are too wide."""
    triple = binding.get_process_triple()
    target = Target(triple, binding.get_host_cpu_name(), feature_list(triple, _host_features()), SHAPES["baseline"])
    name = os.environ.get("FASTMLP_TARGET", "").lower() or _best_shapes(target)
    if name not in SHAPES:
        raise ValueError(f"FASTMLP_TARGET is {name!r}; choose from {', '.join(SHAPES)}")
    if name == "avx2" and target.has("avx512f"):
        target = replace(target, cpu="x86-64-v3", features="")
    pairs = name == "avx512" and target.has("avx512bf16")
    return replace(target, shapes=SHAPES[name], multiplies_pairs=pairs)


def target_machine(target: Target) -> binding.TargetMachine:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    binding.initialize_native_asmparser()
    architecture = binding.Target.from_triple(target.triple)
    return architecture.create_target_machine(target.cpu, target.features, opt=3, jit=True)


def feature_list(triple: str, present: Mapping[str, bool]) -> str:
    """The absent features come last: LLVM reads in order, and each that is present turns on all that it implies."""
    if triple.startswith(ARM):
        # The kernels need only NEON, and a CPU's name or a guest's flags may promise an SVE that is not there.
        present = {**present, "sve": False}
    order = sorted(present, key=lambda name: (not present[name], name))
    return ",".join(("+" if present[name] else "-") + name for name in order)


def _host_features() -> dict[str, bool]:
    try:
        return dict(binding.get_host_cpu_features())
    except RuntimeError:  # LLVM cannot list them on every system
        return {}


def _best_shapes(target: Target) -> str:
    if target.has("avx512f", "avx512dq", "avx512vl"):
        return "avx512"
    if target.has("avx2", "fma"):
        return "avx2"
    return "neon" if target.is_arm else "baseline"
