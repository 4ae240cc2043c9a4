"""Running agents on frozen fixtures."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ledger.api.base import Base, PathLike

if TYPE_CHECKING:
    from ledger.agents.suite.run import SuiteRun


class Running(Base):
    def run(
        self,
        suite: PathLike,
        *,
        plan: bool = False,
        run_id: str | None = None,
        candidates: Sequence[str] = (),
        repetitions: int | None = None,
        registration: str | None = None,
        max_trials: int | None = None,
        keep_prose: bool | None = None,
        on_trial: Callable[[dict[str, Any]], object] | None = None,
    ) -> "SuiteRun":
        """Run a suite file's candidates on its fixtures, and store each trial as it ends.

        Trials that the run has already are not repeated, so calling it again resumes. With
        `plan`, nothing is run or written. `on_trial` is given each new trial's row.
        """
        from ledger.agents.suite.run import Run
        from ledger.agents.suite.settings import read_suite

        run = Run(
            self._reader,
            read_suite(suite, repetitions=repetitions, keep_prose=keep_prose),
            run_id=run_id,
            candidates=[candidates] if isinstance(candidates, str) else candidates,
            registration=registration,
        )
        return run.planned() if plan else run.execute(max_trials, on_trial)

    def check_fixtures(self, suite: PathLike) -> list[dict[str, Any]]:
        """Grade each fixture's own solutions with no agent, and store nothing.

        A row is `ok` if the reference solution passed, or another one failed.
        """
        from ledger.agents.suite.settings import read_suite
        from ledger.agents.suite.soundness import check_fixtures

        return list(check_fixtures(read_suite(suite)))
