"""Taking the evidence elsewhere."""

from datetime import datetime
from pathlib import Path
from typing import Any

from ledger.api.base import Base, PathLike
from ledger.errors import InputError, shown
from ledger.query.selection import Selection, Where


class Exporting(Base):
    def export(
        self,
        output: PathLike,
        *,
        form: str | None = None,
        case: str | None = None,
        where: Where | None = None,
        since: datetime | str | None = None,
    ) -> dict[str, Any]:
        """Write the trials that count as `parquet`, `jsonl` or `csv`: by default, as named."""
        from ledger.query.export import WRITERS
        from ledger.storage.output import replacing

        path = Path(output)
        form = form or path.suffix.lower().removeprefix(".") or "parquet"
        if form not in WRITERS:
            raise InputError(f"{path}: cannot write {shown(form)}; --as takes {', '.join(WRITERS)}")
        selection = Selection(case=case, where=where, since=since)
        with replacing(path) as pending:
            count = WRITERS[form](self._reader.session(), selection, pending)
        return {"output": str(path), "form": form, "trials": count}

    def export_decision(self, id: str, output: PathLike) -> dict[str, Any]:
        """Write a decision and its evidence as one file, which `verify_bundle` replays."""
        from ledger.storage.output import replacing
        from ledger.verify.bundle import UNPROVEN, bundle_lines

        lines = bundle_lines(self._reader.session(), id)
        with replacing(Path(output)) as pending, pending.open("wb") as file:
            file.writelines(lines)
        return {"output": str(output), "records": len(lines), "unproven": UNPROVEN}
