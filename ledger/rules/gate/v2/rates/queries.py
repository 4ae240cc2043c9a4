"""Version 1's queries, and what else is asked of the same trials."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ledger.query.for_rules import literal_rows, statement
from ledger.records.signature import signature_id
from ledger.rules.gate.v1 import gather as v1
from ledger.rules.gate.v1.facts import Case
from ledger.rules.gate.v2.rates.facts import Sighting
from ledger.rules.gate.v2.tallies import SUBJECT_JSON
from ledger.rules.gate.v2.trials import LEG, RUN
from ledger.stats.failures import outages

_RUN_LEG = f"to_json([{RUN}, commit_sha, {LEG}])::VARCHAR"


class Queries(v1.Queries):
    def judged_trials(self, *, has_id: bool) -> str:
        trials = super().judged_trials(has_id=has_id)
        query = self._own_sql("standing_attempts", trials=trials, subject_json=SUBJECT_JSON)
        return f"({query})"

    def without_outages(self) -> "Queries":
        """The same, without the failures of main's outages; itself if there were none."""
        legs: dict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
        for row in self._own_rows("run_failures", run_leg=_RUN_LEG):
            legs[row["leg"]][row["run_leg"]] = row["failures"], row["cases"]
        if found := [each for runs in legs.values() for each in outages(runs)]:
            return self.on_main_where(
                f"outcome = 'passed' OR {_RUN_LEG} NOT IN {literal_rows(found)}"
            )
        return self

    def on_main_where(self, condition: str) -> "Queries":
        main = f"(FROM {self._pieces['main']} WHERE {condition})"
        return Queries(self._session, self._policy, main, self._pieces["run"])

    def sightings(self, case_ids: Iterable[str], *, has_id: bool) -> dict[Case, list[Sighting]]:
        found = defaultdict(list)
        judged = super().judged_trials(has_id=has_id)
        for row in self._own_rows("main_messages", cases=literal_rows(case_ids), judged=judged):
            found[v1.take_case(row)].append(Sighting(row["never_passed"], _signatures(row)))
        return dict(found)

    def signatures(self, *, has_id: bool) -> dict[Case, list[str]]:
        rows = self._own_rows("run_messages", judged=self.judged_trials(has_id=has_id))
        return {v1.take_case(row): _signatures(row) for row in rows}

    def _own_sql(self, name: str, **pieces: object) -> str:
        return statement(name, Path(__file__).parent, **self._pieces, **pieces, leg=LEG)

    def _own_rows(self, name: str, **pieces: object) -> list[dict[str, Any]]:
        return self._session.rows(self._own_sql(name, **pieces))


def _signatures(row: dict[str, Any]) -> list[str]:
    return sorted(set(map(signature_id, row["messages"])))
