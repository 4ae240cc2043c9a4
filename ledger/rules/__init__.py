"""The rules that decide.

`NAME/vN/` is one version: its policy, SQL, judgement, words and verdicts, which is all that a
replay runs. The modules beside the versions choose the question, and serve runners and commands.

A released version never changes: not a default, a figure or a word. So it reads no clock and no
random source, gives every order a tie-break, adds floats with `math.fsum` or as decimals (DuckDB's
parallel sums and Python's `sum` both vary), and draws from BLAKE3. What it may import is listed in
pyproject.toml. To change a rule:

1. Add the next folder, importing what it keeps from the one before.
2. Raise the rule's number in `registry.RULES`.
3. Write its store in `tests/rules/frozen/`, which `tools/frozen/reach.py` must find complete.
"""
