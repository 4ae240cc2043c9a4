"""Read and edit a runner's arguments, without knowing all of its options."""

from collections.abc import Collection, Iterator, Sequence


def values_of(arguments: Sequence[str], *options: str) -> list[str]:
    """The values given to these options, as `--name value`, `--name=value` or `-nvalue`."""
    return [value for _, value in _read(arguments, options) if value is not None]


def without(arguments: Sequence[str], *options: str) -> list[str]:
    """The arguments less these options, each of which takes a value."""
    return [word for word, value in _read(arguments, options) if value is None]


def operands(arguments: Sequence[str], value_options: Collection[str]) -> list[int]:
    """The places of the words that are neither an option nor the value of one of these."""
    return [
        index
        for index, word in enumerate(arguments)
        if not word.startswith("-") and not (index and arguments[index - 1] in value_options)
    ]


def split_at(arguments: Sequence[str], *marks: str) -> tuple[list[str], list[str]]:
    """The arguments before the first of these marks, and the rest with the mark."""
    end = next((index for index, word in enumerate(arguments) if word in marks), len(arguments))
    return list(arguments[:end]), list(arguments[end:])


def _read(arguments: Sequence[str], options: Sequence[str]) -> Iterator[tuple[str, str | None]]:
    """Each argument, with its value if it is one of the options."""
    words = iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if name in options:
            yield word, value if equals else next(words, "")
        elif word[:2] in options:
            yield word, word[2:]
        else:
            yield word, None
