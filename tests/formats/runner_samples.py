"""Write a small report of a test runner, and sum up the trials that it gives."""

import json

from tests.formats.reading import read


def read_text(folder, format, text):
    path = folder / "report"
    path.write_text(text, encoding="utf-8")
    return read(path, format)


def json_lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


def histories(trials):
    """Each case's outcomes as text: `failed passed` is a retry, `passed, passed` a repetition."""
    cases = {}
    for trial in sorted(trials, key=lambda t: (t.get("repetition", 1), t.get("retry", 0))):
        repetitions = cases.setdefault(trial["case_id"], {})
        attempts = repetitions.setdefault(trial.get("repetition", 1), [])
        assert trial.get("retry", 0) == len(attempts)
        attempts.append(trial["outcome"])
    return {case: ", ".join(map(" ".join, runs.values())) for case, runs in cases.items()}


def first_of(trials, case_id):
    return next(trial for trial in trials if trial["case_id"] == case_id)
