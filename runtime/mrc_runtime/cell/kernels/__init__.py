"""The kernels that only the Cell needs."""
