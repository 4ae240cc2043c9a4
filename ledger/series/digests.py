"""The digest of a list of files, byte for byte as gstack makes it."""

from hashlib import sha256

from ledger.git import Files


def files_digest(files: Files, *heading: str) -> str:
    """16 hex digits of SHA-256 over the heading's lines and the sorted `path blob` lines."""
    lines = sorted(f"{path} {blob}" for path, blob in files.items())
    if not all(map(str.isascii, lines)):
        # JavaScript compares UTF-16 code units.
        lines.sort(key=lambda line: line.encode("utf-16-be", "surrogatepass"))
    text = "".join(f"{line}\n" for line in heading) + "\n".join(lines)
    return sha256(text.encode(errors="surrogateescape")).hexdigest()[:16]
