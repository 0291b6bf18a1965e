"""Readers that turn inputs into records, and writers that turn pairs into files."""
