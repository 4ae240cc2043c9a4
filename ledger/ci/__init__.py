"""`ledger ci`: a whole CI job in one command. `docs/ci.md` is the manual.

`job` has the steps in order. It takes its settings from `policy`, history from `remote`, and each
start of the runner from `rounds`. That finds what was written through `reports`, numbers it through
`trials`, and reads how the runner ended through `endings`. `asking` gets the gate's answer,
`runners` makes the commands of reruns, and `summary` tells the CI system.
"""
