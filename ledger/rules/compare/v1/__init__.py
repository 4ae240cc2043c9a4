"""Is the challenger better than the baseline? `docs/compare.md` is the manual.

The paired comparison stands apart from the rule, so that other rules can use it:

    arms = Arms(selection, "model", ["old", "new"])
    cells = read_cells(session, arms.fresh(), arms.by, [metric], "exclude")
    comparison = compare(pair_up(cells, metric).cases, metric)
"""
