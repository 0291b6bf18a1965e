"""Native building blocks in the kernel language (docs/kernels.md), shared by every target."""
