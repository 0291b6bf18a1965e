"""JSON: checking a text, reading its values on demand, and writing values."""
