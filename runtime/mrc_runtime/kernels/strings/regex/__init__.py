"""Regular expressions: a constant pattern becomes a program, and kernels specialise on that."""
