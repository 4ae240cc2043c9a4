#!/usr/bin/env python3
"""Run a command on damaged copies of sample files. Only the ledger's own errors may come out.

    tools/fuzz.py 'import {} --dry-run' fixtures/example/reports/*.xml

The command runs in this process, in the current folder, with `{}` for the copy. Exits with 1 if
any input crashed it or took ten seconds of processor time, and keeps one for each such place.
"""

import argparse
import io
import json
import logging
import os
import random
import re
import shlex
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import click

from ledger import LedgerError
from ledger.cli.main import cli

VALUES = [None, True, 0, -1, 1.5, 1e308, 10**30, "", "x", "\0", "\ud800", "9" * 5000]
VALUES += [[], [None], [[]], ["x"], {}, {"x": {}}]
WORDS = [b"nan", b"inf", b"\xff", b"\r", b"\n", b"../..", b"**", b"[", b"(", b"&#0;", b"1979-05-27"]
WORDS += [json.dumps(value).encode() for value in VALUES]
TOKEN = re.compile(rb'"[^"\n]*"|\[[^\[\]\n]*\]|[\w.+-]+')
PATIENCE_S = 10


class Hang(BaseException):
    pass


def with_other_value(value, rng):
    """Replace or drop one member of a JSON value, as a rule a deep one."""
    if not value or not isinstance(value, dict | list) or rng.random() < 0.15:
        return rng.choice(VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = with_other_value(value[key], rng)
    return value


def damaged(data: bytes, rng: random.Random) -> bytes:
    lines, way = data.splitlines(keepends=True) or [b""], rng.random()
    line, place = rng.randrange(len(lines)), rng.randrange(len(data) + 1)
    if way < 0.4:
        for parts, index in (([data], 0), (lines, line)):
            with suppress(ValueError):
                value = with_other_value(json.loads(parts[index]), rng)
                parts[index] = json.dumps(value).encode() + b"\n"
                return b"".join(parts)
    if way < 0.7 and (token := TOKEN.search(data, place)):
        return data[: token.start()] + rng.choice(WORDS) + data[token.end() :]
    if way < 0.85:
        lines[line] = rng.choice([b"", lines[line] * 2, rng.choice(lines)])
        return b"".join(lines)
    rest = data[place + rng.choice([0, 1, 20, len(data)]) :]
    return data[:place] + rng.randbytes(rng.randrange(3)) + rest


def outcome_of(words: list[str]) -> str:
    """`ok`, `refused`, or the place of a crash."""
    sink = io.TextIOWrapper(io.BytesIO(), "utf-8", "replace")
    signal.setitimer(signal.ITIMER_PROF, PATIENCE_S)
    try:
        with redirect_stdout(sink), redirect_stderr(sink):
            cli.main(words, standalone_mode=False)
    except (LedgerError, click.ClickException):
        return "refused"
    except (Exception, Hang) as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if f"{os.sep}ledger{os.sep}" in frame.filename]
        last = (ours or frames)[-1]
        return f"{type(error).__name__} at {Path(last.filename).name}:{last.lineno}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return "ok"


def give_up(*_: object) -> None:
    raise Hang


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command")
    parser.add_argument("samples", nargs="+", type=Path)
    parser.add_argument("--seconds", type=float, default=120, help="of processor time")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.disable()
    signal.signal(signal.SIGPROF, give_up)
    rng, outcomes = random.Random(options.seed), Counter[str]()
    kept = Path(tempfile.mkdtemp(prefix="fuzz-"))
    while time.process_time() < options.seconds:
        sample = rng.choice(options.samples)
        data = sample.read_bytes()
        for _ in range(rng.randint(1, 3)):
            data = damaged(data, rng)
        (copy := kept / sample.name).write_bytes(data)
        outcome = outcome_of([w.replace("{}", str(copy)) for w in shlex.split(options.command)])
        if outcome not in ("ok", "refused", *outcomes):
            print(outcome, copy.rename(kept / f"{len(outcomes)}-{sample.name}"), flush=True)
        outcomes[outcome] += 1
    print(f"{outcomes.total():,} inputs: {dict(outcomes)}")
    return int(bool(outcomes.keys() - {"ok", "refused"}))


if __name__ == "__main__":
    sys.exit(main())
