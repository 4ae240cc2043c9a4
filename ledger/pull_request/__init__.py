"""Check all the evidence in a pull request, and record the runs that were made on it.

`review` calls one module for each check. Whatever decides how strict a check is comes from the
base, which the pull request cannot edit.
"""
