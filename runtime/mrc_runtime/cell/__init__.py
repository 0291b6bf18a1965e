"""The Cell target: a simulated machine, and the MapReduce runtimes that run on it."""
