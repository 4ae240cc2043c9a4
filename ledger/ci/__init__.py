"""`ledger ci`: a whole CI job in one command."""
