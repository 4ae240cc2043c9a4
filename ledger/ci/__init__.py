"""`ledger ci`: a whole CI job in one command. `docs/ci.md` is the manual.

`job` has the steps in order. It takes the policy from `base_policy`, history from `remote`, and
each start of the runner from `rounds`, which finds what was written through `reports` and reads
how it ended through `endings`. `runners` makes the commands of reruns, and `summary` tells the
CI system.
"""
