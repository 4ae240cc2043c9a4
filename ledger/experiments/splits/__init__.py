"""Pools of cases, and the named parts that are cut from them. `docs/splits.md` is the manual.

What a split is for one lineage also depends on registrations: see `experiments.exposure`.
"""
