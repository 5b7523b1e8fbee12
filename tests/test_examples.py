import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_highams_ten_points_are_all_learned():
    run = runpy.run_path(EXAMPLES / "highams.py")["run"]
    for right, cost in map(run, range(4)):
        assert right == 10
        assert 3e-5 < cost < 1e-3
