"""Tell the reports that a command has just written from the files that lay there before."""

import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ledger.errors import InputError
from ledger.sources.discovery import find_files

Listing = dict[Path, tuple[int, ...]]
"""Each file, and what any write to it would change."""


def listing(places: Sequence[str], scratch: Path) -> Listing:
    found: Listing = {}
    for place in places:
        # Until the runner has made it, a place need not exist.
        with suppress(InputError):
            for path in find_files(place, scratch):
                status = path.stat()
                found[path] = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return found


def written(before: Listing, after: Listing) -> set[Path]:
    return {path for path, state in after.items() if before.get(path) != state}


def holding(paths: Iterable[Path], names: Collection[str]) -> list[Path]:
    """The files that an import read under these names, some of which lie inside archives."""
    read = {each for name in names for each in (Path(name), *Path(name).parents)}
    return [path for path in paths if path in read]


@contextmanager
def set_aside(reports: Iterable[Path]) -> Iterator[None]:
    """Take reports out of a rerun's way, since some runners append. Then put them back."""
    with TemporaryDirectory(prefix="ledger-") as folder:
        moved: dict[Path, Path] = {}
        try:
            for number, report in enumerate(map(Path.resolve, reports)):
                # A container may have left it where we cannot write.
                with suppress(OSError):
                    moved[report] = Path(shutil.move(report, Path(folder, str(number))))
            yield
        finally:
            for report, kept in moved.items():
                report.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(kept, report)
