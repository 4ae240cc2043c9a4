"""What the way a runner ended says, beyond its report."""

import re
import signal

from ledger.process.command import Finished
from ledger.records.values import strip_ansi

# How a shell reports a child that aborted, was killed, or touched bad memory.
_CRASHES = frozenset(128 + each for each in (6, 9, 11, 15))
# These exit as a failed case does, so only the runner's last words can tell of them.
_OTHER_FAULTS = re.compile(
    r"""^(?:
        FAIL\ Required\ test\ coverage\ of\ .*                     # pytest-cov
      | (?:ERROR:\ )?Coverage\ failure:\ .*                        # coverage.py
      | !+\ .*(?:stopping\ after\ \d+|Interrupt\b|Exit:).*         # pytest, stopped early
      | INTERNALERROR>.*                                           # pytest
      | Jest:\ (?:.*coverage\ threshold|Coverage|Uncovered)\ .*
      | ERROR:\ (?:Coverage\ for|Uncovered)\ .*threshold.*         # Vitest
      | Vitest\ caught\ \d+\ unhandled\ error.*
      | \ +\d+\ errors?\ (?:was|were)\ not\ a\ part\ of\ any\ test # Playwright
      | \ +Summary\ \[.*\]\ \d+/\d+\ tests?\ run                   # nextest, stopped early
    )""",
    re.MULTILINE | re.VERBOSE,
)


def how_it_ended(finished: Finished) -> str:
    code = finished.exit_code
    if code is None or finished.timed_out:
        return "ran out of time"
    if code < 0:
        return f"was ended by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with status {code}"


def other_fault(finished: Finished) -> str | None:
    """A sign that the runner would have failed even without its failed cases."""
    code = finished.exit_code
    if code is None or code < 0 or code in _CRASHES:
        return f"it {how_it_ended(finished)}"
    found = _OTHER_FAULTS.search(strip_ansi(finished.tail.decode(errors="replace")))
    return found[0].strip("! \r") if found else None
