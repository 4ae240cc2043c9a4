"""Write series fields into gstack's `trial-outcomes.jsonl`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ledger.errors import InputError, counted, warn
from ledger.formats.gstack import UNCOMMITTED, line_problems
from ledger.records.values import clean_name
from ledger.series.keys import SeriesKeys
from ledger.series.project import INDEX, WORK_TREE, Project
from ledger.series.scheme import Scheme
from ledger.series.tree import warn_of
from ledger.sources.files import text_source
from ledger.storage.output import rewriting

_MEMBER_NAME = re.compile(r'\s*[{,]\s*("(?:[^"\\]|\\.)*")\s*:\s*').match
_decode = json.JSONDecoder().raw_decode


def stamp(project: Project, scheme: Scheme, path: Path, ref: str | None) -> int:
    """Stamp every line, or none. By default with the work tree, which is what ran."""
    state = _state(path)
    lines, trials = _read(path)
    revision = ref or ("HEAD" if project.repo.bare else WORK_TREE)
    tree = project.tree(revision)
    committed = project.head if revision in (INDEX, WORK_TREE) else tree
    keys, stamps = SeriesKeys(tree, scheme), {}
    for number, trial in trials.items():
        owner = tree.owner(trial["case"], trial["file"])
        if owner not in stamps:
            stamps[owner] = {
                **keys.fields(owner),
                "harness_version": tree.harness_version,  # gstack has it as a number
                UNCOMMITTED: not tree.is_committed(owner, committed),
            }
        lines[number] = _with_members(lines[number], stamps[owner])
    tree.warn_of_patterns()
    keys.warn_of_cases(stamps)
    edited = (owner.name for owner, members in stamps.items() if members[UNCOMMITTED])
    warn_of("case", "stamped with uncommitted changes", edited)
    if others := sum(not tree.revision.startswith(each["sha"]) for each in trials.values()):
        warn(
            f"{path}: {counted(others, 'trial')} ran at another commit than the one that stamps"
            " them; `ledger rekey` keys each stored trial by its own"
        )
    with rewriting(path, "\n".join(lines.values()).encode()):
        if _state(path) != state:
            raise InputError(f"{path}: it changed while it was being stamped; try again")
    return len(trials)


def _state(path: Path) -> tuple[int, int]:
    if not path.is_file():
        raise InputError(f"{path}: expected a file, which is rewritten in place")
    facts = path.stat()
    return facts.st_size, facts.st_mtime_ns


def _read(path: Path) -> tuple[dict[int, str], dict[int, dict[str, str]]]:
    """Every line by its number, and what stamping needs of those that are not blank."""
    with text_source(path) as source:
        trials = {}
        for number, line in source.json_lines():
            if problems := line_problems(line):
                raise source.error(number, "; ".join(problems))
            try:
                case = clean_name(line["case"]) or ""
            except InputError as error:
                raise source.error(number, f"case: {error}") from None
            trials[number] = {"case": case, "file": line["file"], "sha": line.get("sha") or ""}
        if source.caveat:
            warn(f"{path}: {source.caveat}")
        return dict(enumerate(source.path.read_bytes().decode().split("\n"), 1)), trials


def _with_members(line: str, members: dict[str, Any]) -> str:
    """Edit the text itself, so that no other number or escape is spelt anew.

    A member that is false corrects an earlier stamp, and is otherwise left out.
    """
    absent = {name: value for name, value in members.items() if value is not False}
    spans = list(_value_spans(line))
    _, _, end = spans[-1]
    head, tail = line[:end], line[end:]
    for name, start, stop in reversed(spans):
        if name in members:
            head = head[:start] + json.dumps(members[name]) + head[stop:]
            absent.pop(name, None)
    return head + "".join(f',"{name}":{json.dumps(item)}' for name, item in absent.items()) + tail


def _value_spans(line: str) -> Iterator[tuple[str, int, int]]:
    """Each member's name, and where its value starts and stops, in a valid JSON object."""
    stop = 0
    while found := _MEMBER_NAME(line, stop):
        stop = _decode(line, found.end())[1]
        yield json.loads(found[1]), found.end(), stop
