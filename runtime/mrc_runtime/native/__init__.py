"""The native target: compiled tasks on this machine's cores."""
