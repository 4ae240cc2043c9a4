"""A small synthetic experiment that each test bends in its own way."""

RULES = [
    {"at_least": 0},
    {"over": "each_group", "metric": "macro_f1", "figure": "low", "at_least": -0.1},
]


def pool(size=20, prefix="c"):
    return [
        {"case_id": f"{prefix}{n:02}", "content": f"text {n}", "family": "ab"[n % 2], "gold": n % 5}
        for n in range(size)
    ]


def result(tp, fp=0):
    """Of a case with four things to find."""
    outcome = "passed" if (tp, fp) == (4, 0) else "failed"
    return {"outcome": outcome, "counts": {"tp": tp, "fp": fp, "fn": 4 - tp}, "cost_usd": 0.1}


def better(evaluation):
    return result(3 if evaluation.arm == "challenger" else 2)


class Experiment:
    def __init__(self, book):
        self.book = book
        book.split(pool(), {"train": 4, "holdout": 10}, stratify=["family"], seal=["holdout"])
        self.stock, self.tuned = (book.add("prompt", text=n, name=n) for n in ("stock", "tuned"))
        self.train, self.sealed = (
            [case["case_id"] for case in book.split_cases(name)] for name in ("train", "holdout")
        )

    def settings(self, **changes):
        return {
            "lineage": "triage",
            "splits": ["holdout"],
            "selection": "train",
            "stock": {"prompt": "stock"},
            "challenger": {"prompt": "tuned"},
            "metric": "micro_f1",
            "group": "family",
            "ungradable": "fail",
            "require": RULES,
        } | changes

    def register(self, force=False, **changes):
        return self.book.register(self.settings(**changes), force=force).id

    def another_challenger(self, text="retuned"):
        return {"prompt": self.book.add("prompt", text=text, name=text)}

    def run(self, registration, outcome=better):
        """`outcome` gives an evaluation's result, or None to leave it out."""
        made = [(each, outcome(each)) for each in self.book.evaluations(registration)]
        ids = self.book.extend(each.trial_fields() | fields for each, fields in made if fields)
        return dict(zip(((e.arm, e.case_id) for e, fields in made if fields), ids, strict=True))

    def reasons(self, registration):
        decision = self.book.certify(registration, dry_run=True)
        assert (decision.verdict == "invalid") == bool(decision.figures["reasons"])
        return decision.figures["reasons"]

    def state(self, name="holdout", lineage="triage"):
        return next(row for row in self.book.splits(lineage=lineage) if row["name"] == name)
