"""An append-only, content-addressed ledger of test and LLM-eval results."""
