"""Which branches are main, for commands that have no policy of their own."""

from ledger.query.lookup import of_kind
from ledger.query.session import Session

USUAL_MAIN = ("main", "master")
_MERGE_QUEUE = "gh-readonly-queue/"


def main_branches(session: Session) -> list[str]:
    """Globs: the usual names, and those that the newest gate policy takes its history from."""
    policies = of_kind(session, "policy", where="(record ->> 'rule') = 'gate'")
    named = policies[-1].record.get("settings", {}).get("branches", []) if policies else []
    own = [glob for glob in named if glob and not glob.startswith(_MERGE_QUEUE)]
    return list(dict.fromkeys([*USUAL_MAIN, *own]))
