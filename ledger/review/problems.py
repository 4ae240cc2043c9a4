"""What `verify` reports."""

import attrs


@attrs.frozen
class Problem:
    kind: str
    """A stable word for programs; `docs/verifying.md` lists them."""
    message: str
    file: str | None = None
    """From the store's folder."""
    line: int | None = None
    record: str | None = None


@attrs.frozen(kw_only=True)
class Verification:
    ok: bool
    heads: list[str]
    """Together they pin everything that was checked."""
    problems: list[Problem]
    batches: int
    records: int
    blobs: int
    decisions: int
    """How many were replayed."""
