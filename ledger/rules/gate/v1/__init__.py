"""May this run merge? `docs/gate.md` states the rule.

`gather` reads the run, the main branch's history and the quarantine `entries` into `facts`. Then,
purely: `absences` finds what the run lacks, `panel` grades each case in it, `health` and `drift`
read the history, `quarantine` draws up the list, `findings` puts each case into words, and `judge`
gives the verdict.
"""
