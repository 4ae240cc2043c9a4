"""Random draws from BLAKE3's extendable output: the same on every machine, for good."""

from collections.abc import Iterator

import numpy as np
from blake3 import blake3
from numpy.typing import NDArray

_WORDS_AT_ONCE = 2**16


def words(seed: str, rows: int, width: int) -> Iterator[NDArray[np.uint64]]:
    """The stream as little-endian 64-bit words, `width` to a row, a few rows at a time."""
    stream, step = blake3(seed.encode()), max(1, _WORDS_AT_ONCE // width)
    for first in range(0, rows, step):
        data = stream.digest(8 * width * min(step, rows - first), seek=8 * width * first)
        yield np.frombuffer(data, "<u8").reshape(-1, width)


def indices(seed: str, rows: int, size: int) -> Iterator[NDArray[np.int64]]:
    """Rows of `size` draws, with replacement, from `range(size)`."""
    return ((some % np.uint64(size)).view(np.int64) for some in words(seed, rows, size))


def coins(seed: str, rows: int, size: int) -> Iterator[NDArray[np.uint8]]:
    """Rows of `size` fair draws of 0 or 1."""
    for some in words(seed, rows, -(-size // 64)):
        yield np.unpackbits(some.view(np.uint8), axis=1, count=size, bitorder="little")


def shuffled(seed: str, size: int) -> NDArray[np.intp]:
    """`range(size)` in a random order."""
    return np.argsort(next(words(seed, 1, size))[0], kind="stable")
