"""Lay a network out in memory, and cut its step into tasks: all that Python works out before a kernel runs."""
