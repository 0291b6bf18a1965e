"""Translates users' functions into the kernel language, inferring types and ranges on the way.

What it accepts means exactly what it means in CPython, or asks for a replay at run time. All else
it refuses, with a reason. docs/contributing.md says how to teach it more.
"""
