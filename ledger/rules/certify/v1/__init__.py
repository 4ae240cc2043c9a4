"""Register an experiment, then judge it by that alone. `docs/certify.md` is the manual.

`protocol` is what a user writes, and `registration` that protocol as stored. `runs` lays the
trials that cite it against its plan, and `plan` tells a runner what is left to do and to spend.
`exposure` finds who else has met the sealed cases. `objections` and `readout` feed the `rule`.
"""
