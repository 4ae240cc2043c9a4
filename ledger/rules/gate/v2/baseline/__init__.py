"""Main's recent history in a size that does not grow. `docs/baselines.md` has the design.

`summary` holds what is known of one leg of one run, and how summaries merge. `summarise` makes them
from trials. `derive` joins stored baselines with the batches that came after them, both for a gate
and for the next baseline, and `encoding` turns the result into a blob.
"""
