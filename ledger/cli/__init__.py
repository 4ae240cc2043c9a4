"""The `ledger` command: parse arguments, call the library, print."""
