"""The backward slice that makes a runahead clone.

Each function is walked from its end to its start with the set of variables and objects that the
code kept so far needs. Loops and calls feed needs back, so passes repeat until nothing is new.
"""
