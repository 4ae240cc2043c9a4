"""Check all the evidence in a pull request, and record the runs that were made on it.

Whatever decides how strict a check is comes from the base, which the pull request cannot edit.
"""
