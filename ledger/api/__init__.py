"""The `Ledger` object. It only delegates."""
