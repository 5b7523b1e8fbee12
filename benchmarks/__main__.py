"""python -m benchmarks [PART...]"""

import logging
import sys
from importlib import import_module

from fastmlp.core.threads import allowed_threads
from fastmlp.engines.cpu.targets import host

PARTS = (
    "training",
    "random_shapes",
    "avx2",
    "unusual",
    "process",
    "prediction",
    "bfloat16",
    "convolution",
    "drop_in",
    "images",
    "images_best",
    "reading",
    "table_files",
    "tables",
    "tables_best",
    "tables_rich",
    "scores",
    "explanations",
    "commands",
    "explorer",
    "large_data",
    "cluster",
    "gpu",
)

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"no such part: {', '.join(unknown)}. Choose from: {', '.join(PARTS)}")
logging.getLogger("fastmlp").setLevel(logging.ERROR)  # notes on new rows would break up the tables
print(f"{host().cpu}, {host().shapes.name}, {allowed_threads()} threads")
for part in sys.argv[1:] or PARTS:
    print(f"\n## {part}\n", flush=True)
    import_module(f"benchmarks.{part}").main()
