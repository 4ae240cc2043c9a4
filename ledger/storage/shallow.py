"""The mark of a shallow store: one that took only part of a remote's history."""

from collections.abc import Sequence

import attrs
import orjson

from ledger.errors import StoreError
from ledger.storage.files import write_durably, writing
from ledger.storage.layout import Layout


@attrs.frozen(kw_only=True)
class Shallow:
    remotes: Sequence[str] = ()
    """A hash of each address that has more. An address may be private."""
    since: str | None = None
    """It holds all that arrived from this time on. A job's store has no such time."""
    hinted: Sequence[str] = ()
    """The batches that a job need not push, since the remote and its hints have them."""

    @property
    def extent(self) -> str:
        """What the store holds, in words that follow its name."""
        if self.since:
            return f"holds history only from {self.since[:10]} on"
        return "holds only the part of its history that a job needed"


def read_mark(layout: Layout) -> Shallow | None:
    try:
        return Shallow(**orjson.loads(layout.shallow_mark.read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, TypeError):
        return Shallow()  # damage does not make a store whole
    except OSError as error:
        raise StoreError(f"{layout.shallow_mark}: cannot be read: {error.strerror}") from None


def write_mark(layout: Layout, mark: Shallow | None) -> None:
    with writing(layout.root):
        if mark:
            write_durably(layout.shallow_mark, orjson.dumps(attrs.asdict(mark)), layout.temporary)
        else:
            layout.shallow_mark.unlink(missing_ok=True)
