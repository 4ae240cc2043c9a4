"""Where a backtest's line goes, in percent of its chart's width and height."""

from collections.abc import Sequence


def steps(shares: Sequence[float]) -> str:
    """The points of a line that holds each share until the next revision."""
    return " ".join(
        f"{100 * edge / len(shares):.2f},{100 - 100 * share:.2f}"
        for place, share in enumerate(shares)
        for edge in (place, place + 1)
    )
