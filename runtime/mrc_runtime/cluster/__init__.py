"""The dask target: the native stages as tasks of a Dask cluster."""
