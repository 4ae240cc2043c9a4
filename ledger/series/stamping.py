"""The series fields of trials that were made here and now."""

import os
from pathlib import Path

from ledger.errors import shown, warn
from ledger.git import Repo
from ledger.query.reader import Reader
from ledger.records.trial import DIRTY
from ledger.records.values import clean_name
from ledger.series.keys import SeriesKeys
from ledger.series.project import WORK_TREE, Project
from ledger.series.scheme import Scheme
from ledger.series.tree import Owner


class Stamper:
    """Reads the work tree once, when it is made."""

    def __init__(self, project: Project, scheme: Scheme) -> None:
        self._head = project.head
        self._tree = project.tree(WORK_TREE)
        self._keys = SeriesKeys(self._tree, scheme)
        self._fields: dict[Owner, dict[str, str]] = {}
        self._warned = False
        self._tree.warn_of_patterns()

    @classmethod
    def here(cls, reader: Reader, folder: str | os.PathLike[str]) -> "Stamper | None":
        """With the store's scheme and registry; `None` outside a work tree."""
        repo = Repo.find(folder)
        if repo is None or repo.bare:
            return None
        project = Project(repo, Path(folder), reader.store.layout)
        return cls(project, project.scheme())

    def fields(self, case_id: str, file: str | None = None) -> dict[str, str]:
        """`series_identity`, `series_fingerprint` and `harness_version`."""
        name = case_id if case_id.isascii() else clean_name(case_id) or ""
        owner = self._tree.owner(name, file)
        if owner not in self._fields:
            self._fields[owner] = self._stamp(owner)
        return dict(self._fields[owner])

    def _stamp(self, owner: Owner) -> dict[str, str]:
        if self._keys.owns_nothing(owner) and not self._warned:
            self._warned = True
            warn(
                f"the case {shown(owner.name, 200)} owns no file, so no edit starts a new series"
                " for it; list its files in a registry (other such cases are not named)"
            )
        fields = self._keys.fields(owner)
        if not self._tree.is_committed(owner, self._head):
            fields["series_fingerprint"] += DIRTY
        return fields
