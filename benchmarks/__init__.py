"""Timings, as ratios from one interleaved run. Keep the machine otherwise idle."""
