"""Name this job's leg, as a step's outputs. Outside a matrix, ledger's own name for it stands."""

import hashlib
import json
import os
from pathlib import Path


def values(item: object) -> list[str]:
    """In the order of their keys, so that rearranging a matrix renames no leg."""
    if isinstance(item, dict):
        return [text for key in sorted(item) for text in values(item[key])]
    return [item if isinstance(item, str) else json.dumps(item)]


job, name = os.environ["GITHUB_JOB"], os.environ["LEG"]
if not name and (matrix := json.loads(os.environ["MATRIX"] or "null")):
    name = f"{job} ({', '.join(values(matrix))})"
name = " ".join(name.split())
digest = hashlib.sha256((name or job).encode()).hexdigest()[:8]
with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
    outputs.write(f"name={name}\ndigest={digest}\n")
