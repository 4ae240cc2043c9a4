"""May this run merge? `docs/gate.md` states the rule.

`runs` picks the run, and `gather` reads it and the main branch's history into `facts`. Then,
purely: `panel` grades each case in the run, `health` and `drift` read its history, `quarantine`
draws up the list, `findings` puts each case into words, and `judge` gives the verdict.
"""
