"""What each expression may refer to, and so what it calls, changes and emits.

One points-to analysis covers all of a job's functions. It ignores the order of statements and
merges the calls of a helper, so it may claim too much but never too little.
"""
