"""Sign the heads with an SSH key, and check signatures, through `ssh-keygen -Y` as git does."""

import subprocess
import tempfile
from pathlib import Path

import attrs

from ledger.errors import InputError, counted, warn
from ledger.git import Repo
from ledger.records.batch import History, ancestry
from ledger.records.canonical import Record, canonical_bytes, new_record
from ledger.records.times import now, parse_time, spell_time
from ledger.sources.encoding import decode
from ledger.storage.store import Store
from ledger.verify.problems import IntegrityProblem, Signature
from ledger.verify.segments import LocatedRecord

SIGNERS_FILE = "allowed_signers"
# Keeps a signature that was made for git or for mail from passing as ours.
_NAMESPACE = "evidence-ledger"


@attrs.define
class Coverage:
    signatures: list[Signature] = attrs.field(factory=list)
    batches: set[str] = attrs.field(factory=set)
    """The batches that a good signature by an allowed signer pins."""
    problems: list[IntegrityProblem] = attrs.field(factory=list)


def sign(store: Store, heads: list[str], key: Path | None) -> str:
    """Append a signature of `heads`, and give its id."""
    if not heads:
        raise InputError("the store is empty, so there is nothing to sign")
    statement = new_record("signature", heads=heads, signed_at=spell_time(now()))
    with tempfile.TemporaryDirectory(prefix="ledger-") as folder:
        key = key or _key_of_git(store, Path(folder))
        done = _ssh_keygen("sign", "-n", _NAMESPACE, "-f", key, given=canonical_bytes(statement))
    if done.returncode:
        raise InputError(f"{key}: cannot sign with this key: {_complaint(done)}")
    store.snapshot()  # so that its batch follows the heads as they are now
    return store.append([statement | {"signature": done.stdout.decode("ascii")}])[0]


def check_signatures(landed: list[LocatedRecord], history: History, signers: bytes) -> Coverage:
    """`landed` is newest first. One that a good signature already covers needs no check."""
    coverage, strangers = Coverage(), 0
    with tempfile.TemporaryDirectory(prefix="ledger-") as folder:
        for each in landed:
            if each.batch.id in coverage.batches:
                continue
            try:
                signer = _signer(each.record, signers, Path(folder))
            except _BadSignatureError as error:
                message = f"the signature does not hold: {error}"
                problem = IntegrityProblem("bad_signature", message, each.file, record=each.id)
                coverage.problems.append(problem)
                continue
            if signer is None:
                strangers += 1
                continue
            heads = each.record["heads"]
            coverage.signatures.append(Signature(each.id, signer, each.record["signed_at"], heads))
            coverage.batches |= ancestry(history.batches, heads)
            if each.is_alone:
                coverage.batches.add(each.batch.id)
            message = f"{signer} signed this head, and it is gone: history was dropped or rewritten"
            coverage.problems += [
                IntegrityProblem("missing_head", message, each.file, record=head)
                for head in heads
                if head not in history.batches
            ]
    ignored = f"{counted(strangers, 'signature')} by a key that is not allowed"
    if not coverage.signatures and history.batches:
        found = f" (it has {ignored})" if strangers else "; `ledger sign` signs it"
        message = f"no allowed signer signed the store{found}"
        coverage.problems.append(IntegrityProblem("unsigned", message))
    elif strangers:
        warn(f"passing over {ignored}")
    return coverage


class _BadSignatureError(Exception):
    pass


def _signer(record: Record, signers: bytes, folder: Path) -> str | None:
    """Who made a signature; `None` if the key is not an allowed one."""
    statement = {name: value for name, value in record.items() if name != "signature"}
    signature = folder / "signature"
    try:
        signed_at = parse_time(record["signed_at"])
        if not all(isinstance(head, str) for head in record["heads"]):
            raise TypeError
        signature.write_bytes(record["signature"].encode())
    except (KeyError, TypeError, AttributeError, InputError):
        raise _BadSignatureError("it needs heads, signed_at and signature") from None
    message = canonical_bytes(statement)
    of_signature = ("-n", _NAMESPACE, "-s", signature)
    if (done := _ssh_keygen("check-novalidate", *of_signature, given=message)).returncode:
        raise _BadSignatureError(_complaint(done))
    allowed = folder / SIGNERS_FILE
    # ssh-keygen reads neither the UTF-16 that PowerShell writes nor a byte-order mark.
    allowed.write_bytes((decode(signers) + "\n").encode())
    # As in git, a key that has since expired still vouches for what it signed before.
    against = ("-f", allowed, f"-Overify-time={signed_at.astimezone():%Y%m%d%H%M%S}")
    found = _ssh_keygen("find-principals", *against, "-s", signature)
    for principal in found.stdout.decode(errors="replace").splitlines():
        checked = _ssh_keygen("verify", *against, *of_signature, "-I", principal, given=message)
        if checked.returncode == 0:
            return principal
    return None


def _key_of_git(store: Store, scratch: Path) -> Path:
    repo = Repo.find(store.layout.root) or Repo(store.layout.root)
    kind, key = (
        repo.run("config", "--default", "", "--get", name).strip()
        for name in ("gpg.format", "user.signingkey")
    )
    if kind != "ssh" or not key:
        raise InputError("no key to sign with: give --key, or set up git to sign with SSH")
    if not key.startswith(("key::", "ssh-")):
        return repo.root / Path(key).expanduser()
    # The public key itself, whose private half is in the agent.
    public = scratch / "key.pub"
    public.write_text(key.removeprefix("key::") + "\n", "utf-8")
    return public


def _ssh_keygen(*words: str | Path, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["ssh-keygen", "-Y", *words], input=given, capture_output=True)
    except FileNotFoundError:
        raise InputError("signatures need ssh-keygen, from OpenSSH 8.7 or later") from None


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    lines = done.stderr.decode(errors="replace").strip().splitlines()
    return lines[-1] if lines else f"ssh-keygen exited with {done.returncode}"
