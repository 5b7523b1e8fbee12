"""A small language for kernels: running a Python function over `Value`s writes it out as LLVM IR."""
