"""Version 1, for candidates that did not all run alike, and with leads judged among their number.

`facts` adds the exclusions that `run` recorded, `missing` evens out the cases, and `leads` tests
the winner against each rival.
"""
