"""Pools of cases, the splits cut from them, and registered experiments.

`protocol` is what a user writes, and `registration` that protocol as stored. `runs` lays the
`trials` that cite it against its plan, and `evaluations` tells a runner what is left to do and to
spend. `exposure` finds who else has met the sealed cases, and `pedigree` where a prompt comes from.
"""
