"""Every error that the library raises on purpose, and its one way to warn."""


class LedgerError(Exception):
    """The base of every error. Its text is fit to show to a user."""


class InputError(LedgerError):
    """A file, value or argument cannot be used. Nothing was written."""


class ConflictError(InputError):
    """A trial has the key of another trial, and a different result."""


class NotFoundError(InputError):
    """No record, blob or case answers to the given id or name."""


class StoreError(LedgerError):
    """The store is absent, damaged, of a newer format, or cannot be written."""


class ShallowStoreError(StoreError):
    """The store holds only recent history, and the answer needs more."""

    def __init__(
        self, batches: "frozenset[str] | set[str]" = frozenset(), *, store: str = "this store"
    ) -> None:
        super().__init__(f"{store} holds only part of its history; `ledger pull` fetches the rest")
        self.batches = batches
        """The batches that would do; none if it takes them all."""


def warn(message: str) -> None:
    """Report something that does not stop the work, on the `ledger` logger."""
    import logging

    logging.getLogger("ledger").warning("%s", message)


def shown(value: object, width: int = 60) -> str:
    """A user's value, short enough to quote in a message."""
    text = repr(value)
    return text if len(text) <= width else text[: width - 1] + "…"


def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 trial`, `2,000 trials`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def suggestion(word: str, choices: list[str]) -> str:
    """A "did you mean" clause for a misspelt name, or nothing."""
    from difflib import get_close_matches

    close = get_close_matches(word, choices, n=1) or get_close_matches(word.lower(), choices, n=1)
    return f" (did you mean {close[0]!r}?)" if close else ""


def require_whole(least: int, **arguments: object) -> None:
    """Refuse any of these arguments that is not a whole number of at least `least`."""
    for name, value in arguments.items():
        if type(value) is not int or value < least:
            bound = f" from {least}" if least else ""
            raise InputError(f"{name}: expected a whole number{bound}, got {shown(value)}")
