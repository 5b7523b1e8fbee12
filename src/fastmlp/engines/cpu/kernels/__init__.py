"""The compiled engine's kernels, written in the language of `jit`."""
