"""Lowering mrjob's way of calling a method, as `mrc_runtime.mrjob.phases` defines it."""
