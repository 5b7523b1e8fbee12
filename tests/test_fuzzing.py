import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_damaged_files_are_refused_or_work_under_a_memory_cap():
    command = [sys.executable, Path(__file__).with_name("fuzzing.py"), "0", "400"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    counts = json.loads(done.stdout)
    assert counts["swollen_case refused"] == 7
    # Too much damage would test the first check alone, and too little none.
    for case, fewest in {"model": 40, "idx": 40, "array": 20, "checkpoint": 20}.items():
        assert min(counts[f"{case}_case {end}"] for end in ("refused", "accepted")) > fewest
