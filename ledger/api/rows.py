"""The list of dictionaries that a method returns, which Jupyter shows as a table."""

import sys
from collections.abc import Iterable
from typing import Any


class Rows(list[dict[str, Any]]):
    """In all but its looks it is a plain list, also once it is pickled or dumped."""

    def __init__(self, rows: Iterable[dict[str, Any]] = ()) -> None:
        super().__init__(rows)
        if yaml := sys.modules.get("yaml"):  # PyYAML goes by the exact type.
            for dumper in (yaml.SafeDumper, yaml.Dumper):
                dumper.add_representer(Rows, dumper.represent_list)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def _repr_html_(self) -> str:
        from ledger.render.notebook import rows_html

        return rows_html(self)
