"""Compiles the kernel language, a typed C-like subset of Python, to machine code through LLVM.

docs/kernels.md describes the language. This package knows nothing of MapReduce.
"""
