"""What `verify` reports."""

import attrs

from ledger.decisions.decision import Decision


@attrs.frozen
class IntegrityProblem:
    kind: str
    """A stable word for programs; `docs/verifying.md` lists them."""
    message: str
    file: str | None = None
    """From the store's folder."""
    line: int | None = None
    record: str | None = None


class Lack(IntegrityProblem):
    """The store lacks something. In a shallow store, that is no fault."""


@attrs.frozen
class Signature:
    """A good signature by an allowed signer."""

    id: str
    signer: str
    signed_at: str
    heads: list[str]


@attrs.frozen(kw_only=True)
class Verification:
    ok: bool
    heads: list[str]
    """Together they pin everything that was checked."""
    problems: list[IntegrityProblem]
    batches: int
    records: int
    blobs: int
    decisions: int
    """How many were replayed."""
    baselines: int = 0
    """How many were replayed."""
    since: str | None = None
    """The commit that the store was compared with."""
    signatures: list[Signature] = attrs.field(factory=list)
    unsigned_batches: int | None = None
    """How many no such signature covers; `None` if there were no signers to check against."""
    decision: Decision | None = None
    """What a bundle holds, if it replays."""
    unproven: list[str] = attrs.field(factory=list)
    """What a bundle or a shallow store cannot show."""
