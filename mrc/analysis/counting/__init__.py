"""How many pairs a mapper emits, by running it on symbols instead of records."""
