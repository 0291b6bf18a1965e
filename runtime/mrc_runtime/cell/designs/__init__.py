"""Three MapReduce runtimes over the same tasks and kernels."""
