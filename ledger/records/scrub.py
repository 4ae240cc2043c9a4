"""Remove credentials from text before it is hashed, because a record cannot be erased."""

import re
from collections.abc import Iterable

from ledger.records.canonical import digest

# Tokens that give themselves away by their shape.
_TOKEN = re.compile(
    r"""(?:gh[pousr]_[A-Za-z0-9]{30,}
      | github_pat_[A-Za-z0-9_]{40,}
      | glpat-[A-Za-z0-9_-]{20,}
      | sk-(?<![A-Za-z0-9]sk-)(?=[a-z_-]{0,20}[A-Z0-9])[A-Za-z0-9_-]{32,}
      | sk_live_[A-Za-z0-9]{20,}
      | hf_[A-Za-z0-9]{30,}
      | npm_[A-Za-z0-9]{36}
      | pypi-AgE[A-Za-z0-9_-]{40,}
      | xox[abprs]-[A-Za-z0-9-]{10,}
      | A[KS]IA[A-Z0-9]{16}
      | AIza[A-Za-z0-9_-]{35}
      | eyJ[A-Za-z0-9_-]{8,200}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}
    )""",
    re.VERBOSE,
)
# Each shape above holds one of these, and looking for them is far quicker than the pattern.
_TOKEN_HINTS = (
    "gh",
    "_pat_",
    "pat-",
    "sk-",
    "sk_l",
    "hf_",
    "npm_",
    "AgE",
    "xox",
    "IA",
    "AIza",
    "eyJ",
)
_LONG_CHARS = 4096
_SECRET_WORD = r"(?:password|passwd|secret|token|(?:api|access|private|secret)[_-]?key)"
_SECRET_NAME = re.compile(rf"(?:^|[_.-]){_SECRET_WORD}$", re.IGNORECASE)
# Secrets that only their surroundings give away. Group 1 is the part that stays.
_IN_CONTEXT = re.compile(
    rf"""(://[^\s/:@]{{0,100}}:)[^\s/@]{{1,300}}(?=@)
      | (\bbearer\ )[A-Za-z0-9._~+/=-]{{16,}}
      | (\bauthorization["']?[:=]\ ?["']?(?:basic|token)\ )[A-Za-z0-9._~+/=-]{{8,}}
      | ({_SECRET_WORD}(?:=["']?|["']?\ ?[:=]\ ?["']))[^\s"'&,;=\[]{{6,}}
      | (-----BEGIN\ [A-Z\ ]{{0,20}}PRIVATE\ KEY-----)[^-]*""",
    re.VERBOSE | re.IGNORECASE,
)
_CONTEXT_HINTS = ("://", "bearer", "authorization", "passw", "secret", "token", "key")
REDACTED = "[redacted]"


def holds_token(text: str) -> bool:
    hints: Iterable[str] = _TOKEN_HINTS
    if len(text) > _LONG_CHARS:  # one character is far quicker to look for than several
        hints = (hint for hint in hints if all(map(text.__contains__, hint)))
    return any(map(text.__contains__, hints)) and _TOKEN.search(text) is not None


def scrub_name(text: str) -> str:
    """Replace tokens with a short hash, so that two names that differ stay different."""
    return _TOKEN.sub(lambda found: f"[redacted:{digest(found[0].encode())[:8]}]", text)


def scrub_prose(text: str) -> str:
    """Replace tokens, passwords in URLs, authorization headers and private keys."""
    text = _TOKEN.sub(REDACTED, text)
    lowered = text.lower()
    if not any(hint in lowered for hint in _CONTEXT_HINTS):
        return text
    return _IN_CONTEXT.sub(lambda found: found[found.lastindex or 0] + REDACTED, text)


def scrub_setting(name: str, value: str) -> str:
    """Scrub one of `params` or `labels`, whose name may be all that marks a secret."""
    if len(value) >= 16 and _SECRET_NAME.search(name):
        return REDACTED
    return scrub_prose(scrub_name(value))
