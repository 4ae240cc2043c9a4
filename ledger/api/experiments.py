"""Sealed splits, registrations and their verdicts."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import ledger
from ledger.api.base import Base, PathLike
from ledger.api.rows import Rows


class ExperimentMethods(Base):
    def split(
        self,
        pool: PathLike | Iterable[Mapping[str, Any]],
        parts: Mapping[str, int],
        *,
        seed: int | str = 0,
        stratify: Sequence[str] = (),
        balanced: bool = False,
        where: Sequence[str] = (),
        fresh: bool = False,
        seal: Sequence[str] = (),
        content: Sequence[str] = (),
        id_column: str | None = None,
        encoding: str | None = None,
        dry_run: bool = False,
    ) -> list[dict[str, Any]]:
        """Cut a pool, which is a table's path or its rows, into parts of these names and sizes."""
        from ledger.experiments.splits.cut import Cut, cut_pool

        cut = Cut(
            parts=parts,
            seed=seed,
            stratify=stratify,
            balanced=balanced,
            where=where,
            fresh=fresh,
            seal=seal,
            content=content,
            id_column=id_column,
            encoding=encoding,
        )
        return Rows(cut_pool(self._reader, pool, cut, dry_run=dry_run))

    def splits(self, *, lineage: str | None = None) -> list[dict[str, Any]]:
        """Each split's state for each lineage, and the fresh cases that remain."""
        from ledger.experiments.split_states import list_splits

        return Rows(list_splits(self._reader.whole_session(), lineage))

    def split_cases(self, split: str) -> list[dict[str, Any]]:
        """The `case_id`, `content`, `fixture` and `labels` of each case of a split."""
        import attrs

        from ledger.experiments.splits.split import find_split

        return Rows(
            [attrs.asdict(case) for case in find_split(self._reader.whole_session(), split).cases]
        )

    def calibrate_split(self, split: str, baseline: str, *, by: str = "model") -> dict[str, Any]:
        """Record a constant rule's stored trials as the calibration of a split that is open."""
        from ledger.experiments.splits.sealing import calibrate

        return calibrate(self._reader, split, baseline, by)

    def seal_split(self, split: str) -> str:
        """Hold a split back from tuning, for good. Returns the id of the seal."""
        from ledger.experiments.splits.sealing import seal

        return seal(self._reader, split)

    def register(
        self, protocol: PathLike | Mapping[str, Any], *, plan: bool = False, force: bool = False
    ) -> "ledger.RegistrationPlan":
        """Fix an experiment, from a TOML file or the same settings. `plan` stores nothing.

        Raises `RefusedError` if `certify` could only answer `invalid`, unless `force`.
        """
        from ledger.rules.certify.register import register

        return register(self._reader, protocol, plan=plan, force=force)

    def evaluations(self, registration: str) -> list["ledger.Evaluation"]:
        """The planned evaluations that have no trial yet."""
        from ledger.experiments.evaluations import evaluations

        return evaluations(self._reader.whole_session(), registration)

    def budget(self, registration: str, arm: str | None = None) -> "ledger.Budget":
        """What is used and left of its budgets. True while another evaluation (of `arm`) fits."""
        from ledger.experiments.evaluations import budget

        return budget(self._reader.whole_session(), registration, arm)

    def certify(self, registration: str, *, dry_run: bool = False) -> "ledger.Decision":
        """Apply a registration's rules to the trials that cite it."""
        from ledger.decisions.decide import decide
        from ledger.experiments.registration import find_registration
        from ledger.rules.registry import newest_rule

        question = {
            "registration": find_registration(self._reader.whole_session(), registration).id
        }
        rule = newest_rule("certify")
        return decide(self._reader, rule, rule.policy(), question, dry_run=dry_run)
