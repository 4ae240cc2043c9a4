"""A verifier written from `docs/format.md` alone. It imports nothing of `ledger`."""

import hashlib
import json
import re
import tomllib
from collections import defaultdict

import rfc8785
from blake3 import blake3

try:
    from compression import zstd
except ImportError:
    from backports import zstd

KEY = "case_id model cli_version policy_version params prompt run_id attempt part repetition retry"
RESULT = "outcome scores counts violations cached registration commit_sha series_identity"
DEFAULTS = {"attempt": 1, "repetition": 1, "retry": 0}


def hashed(data):
    return blake3(data).hexdigest()


def read_batches(store):
    """Rules 1 to 3. Each batch's id gives its record, and its lines' records by id."""
    batches = {}
    for path in store.glob("log/[!.]*"):
        assert re.fullmatch(r"[0-9a-f]{64}\.jsonl(\.zst)?", path.name)
        data = zstd.decompress(path.read_bytes()) if path.suffix == ".zst" else path.read_bytes()
        assert hashed(data) == path.name[:64]
        lines, records = [], {}
        for line in data.splitlines(keepends=True):
            record = json.loads(line[82:-2], parse_int=float)
            body = rfc8785.dumps(record)
            assert line == b'{"id":"%b","record":%b}\n' % (hashed(body).encode(), body)
            if record["kind"] == "batch":
                assert (record["count"], record["digest"]) == (len(lines), hashed(b"".join(lines)))
                batches[hashed(body)] = record, records
                lines, records = [], {}
            else:
                lines.append(line)
                records[hashed(body)] = record
        assert not lines
    return batches


def check_blobs(store, records, redacted, explained):
    """Rule 6."""
    present = {path.name: path.read_bytes() for path in store.glob("objects/*/*")}
    assert all(hashed(data) == name and name not in redacted for name, data in present.items())
    for record in records.values():
        entries = [record, *record.get("files", {}).values()]
        named = {entry.get("blob") for entry in entries} | {record.get("text")}
        named.update(record.get("artifacts", {}).values())
        assert named <= {None, *present, *redacted, *explained}
        if record["kind"] == "blob" and (data := present.get(record["blob"])) is not None:
            assert (record["sha256"], record["size"]) == (
                hashlib.sha256(data).hexdigest(),
                len(data),
            )


def verify(store):
    """The heads, and the ids of the trials that count. Raises `AssertionError` on a problem."""
    assert tomllib.loads((store / "ledger.toml").read_text())["format"] == 1
    batches = read_batches(store)
    counting, parents = {name for name, (batch, _) in batches.items() if "more" not in batch}, None
    while parents is None or not parents & batches.keys() <= counting:
        counting |= (parents or set()) & batches.keys()
        parents = {parent for name in counting for parent in batches[name][0].get("parents", [])}
    records = {name: record for batch in counting for name, record in batches[batch][1].items()}
    retractions = {name: each for name, each in records.items() if each["kind"] == "retraction"}

    def is_retracted(name):
        naming = (by for by, each in retractions.items() if name in each.get("records", []))
        return any(not is_retracted(by) for by in naming)

    standing = [each for name, each in retractions.items() if not is_retracted(name)]
    explained = {name for each in standing for name in each.get("absent", [])}
    assert parents <= counting | explained
    redacted = {blob for each in retractions.values() for blob in each.get("blobs", [])}
    check_blobs(store, records, redacted, explained)
    twins = defaultdict(list)
    for name, trial in records.items():
        if (trial["kind"], trial["v"]) == ("trial", 1):
            cited = {trial.get(field) for field in ("fixture", "prompt", "harness", "registration")}
            assert cited <= {None, *records, *explained}
            key, result = (
                [trial.get(f, DEFAULTS.get(f)) for f in s.split()] for s in (KEY, RESULT)
            )
            twins[rfc8785.dumps(key), rfc8785.dumps(result)].append(name)
    live = {both: min(ids) for both, ids in twins.items() if not any(map(is_retracted, ids))}
    assert len({key for key, _ in live}) == len(live)
    return sorted(counting - parents), sorted(live.values())
