"""Decisions: gather evidence, apply a pure rule, write the answer back, and replay it.

A rule plugs in as one `rule.Rule`, listed in `registry.RULES`:

- `policy` is a frozen, keyword-only attrs class that derives from `policy.Policy`. Its fields are
  the keys of the TOML file. Types do the checking: `policy.Share`, `Count`, `FieldName`, any
  `Annotated[float, Bounds(...)]`, `Literal`, lists, dictionaries and nested classes. A check
  that spans fields raises `InputError` from `__attrs_post_init__`. `policy.read_policy` reads a
  file, and `policy.structure` takes the same settings from flags.
- `gather(session, policy, question, at)` returns an `Evidence` and the rule's own facts. The
  `Evidence` only declares what counts: selections (start from `policy.selection(at)`), and the
  ids of any other records. Read trials from `evidence.trials_sql(session)` only; it leaves
  cached trials out. The question is a small JSON object, such as the run to judge.
- `judge(policy, facts, at)` is pure, and returns a `Judgement` with its `Finding`s.

`decide.decide(reader, RULE, policy, question)` does the rest. It refuses conflicts and gaps,
counts and hashes the evidence, lists the retractions in it, asks again with ungradable trials
counted the other way, rounds figures, caps citations, and appends the record unless a standing
one says the same. `replay.replay` recomputes a stored decision for `verify`, and
`cli.decision.emit_decision` prints any decision and gives the exit code.

A released rule version never changes: not a default, a figure or a word. So a rule reads no
clock and no random source, gives every order a tie-break, adds floats with `math.fsum` or as
decimals (DuckDB's parallel sums and Python's `sum` both vary), and draws from BLAKE3. To change
a rule, give it the next version and keep the old one in `Rule.earlier`.
"""
