"""Dense training with every contender held to AVX2, as on most laptops."""

import os
import subprocess
import sys
import tempfile

# Each library reads its switch once, as it is imported.
SWITCHES = {
    "FASTMLP_TARGET": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    # JAX's YNNPACK products ignore the first flag, so the second leaves the products to oneDNN.
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2 --xla_cpu_experimental_ynn_fusion_type=",
}


def main():
    command = [sys.executable, "-m", "benchmarks", "training", "random_shapes"]
    with tempfile.TemporaryDirectory() as folder:  # torch.compile would reuse code that it built for wider vectors
        subprocess.run(command, env=os.environ | SWITCHES | {"TORCHINDUCTOR_CACHE_DIR": folder}, check=True)
