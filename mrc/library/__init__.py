"""`mrc.analyze`, `mrc.compile` and `mrc.build`, which the command line itself calls."""
