"""The mechanism of decisions: gather evidence, apply a pure rule, and write the answer back.

A rule (see `ledger.rules`) plugs in as one `rule.Rule`:

- `policy` is a frozen, keyword-only attrs class that derives from `policy.Policy`. Its fields are
  the keys of the TOML file, and `ledger.config` checks them by their types. A check that spans
  fields raises `InputError` from `__attrs_post_init__`.
- `gather(session, policy, question, at)` returns an `Evidence` and the rule's own facts. The
  `Evidence` only declares what counts: selections (start from `policy.selection(at)`), and the
  ids of any other records. Read trials from `evidence.trials_sql(session)`, which leaves cached
  trials out. The question is a small JSON object, such as the run to judge.
- `judge(policy, facts, at)` is pure, and returns a `Judgement` with its `Finding`s.

`decide.decide` does the rest. It refuses conflicts and gaps, counts and hashes the evidence, lists
the retractions in it, asks again with ungradable trials counted the other way, rounds figures,
caps citations, and appends the record unless a stored one says the same.
"""
