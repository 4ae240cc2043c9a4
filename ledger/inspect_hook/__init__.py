"""Inspect loads this in every run, so unless a store is named it does nothing.

A hook that was registered but disabled would still make Inspect print a banner.
"""

import os

if os.environ.get("LEDGER_INSPECT_STORE"):
    from inspect_ai.hooks import hooks

    from ledger.inspect_hook.recorder import Recorder

    hooks(name="ledger", description="Records each sample in an evidence ledger")(Recorder)
