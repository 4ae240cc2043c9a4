"""The full texts of failures that the page has room for."""

from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest

from ledger.query.failure_texts import TextReader, text_blob
from ledger.records.canonical import Record
from ledger.records.values import abridged
from ledger.report.tracks import Track

_LONGEST_TEXT = 16_000
_MOST_CHARS = 2_000_000


def failure_texts(
    reader: TextReader, tracks: Sequence[Track], cited: Iterable[Record]
) -> dict[str, str | None]:
    """By blob; `None` for one that is redacted or lost. Each case gets one before any gets two."""
    every = [*tracks, *(track.elsewhere for track in tracks if track.elsewhere)]
    of_tracks = [[each.text_blob for each in track.failures if each.text_blob] for track in every]
    blobs = chain(*zip_longest(*filter(None, of_tracks), list(map(text_blob, cited))))
    texts, room = {}, _MOST_CHARS
    for blob_id in dict.fromkeys(filter(None, blobs)):
        text = reader.read(blob_id)
        texts[blob_id] = text and abridged(text, _LONGEST_TEXT)
        room -= len(texts[blob_id] or "")
        if room < _LONGEST_TEXT:
            break
    return texts
