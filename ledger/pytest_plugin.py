"""`pytest --ledger`: record every outcome."""
