"""The parts of taking a reducer apart into terms, accumulators and finishing code."""
