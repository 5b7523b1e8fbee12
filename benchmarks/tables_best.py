"""The `best` table preset. It takes minutes."""

from benchmarks.tables import compare


def main():
    compare(("CatBoost", "best"))
