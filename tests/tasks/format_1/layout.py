"""A module of an earlier mrc, which no later one may run."""

raise SystemExit("a stale module was run")
