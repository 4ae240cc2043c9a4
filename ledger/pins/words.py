"""What the words round a digest say about it."""

import re

_WORD = re.compile(
    r"sha[-_ ]?(?:[23]-)?(?:1|224|256|384|512)(?:sum)?(?!\d)|blake[-_ ]?\d[bs]?|md5"
    r"|\bb3(?:sum)?\b|[^\W\d_]+",
    re.IGNORECASE,
)
_ALGORITHMS = {
    "sha256": "sha256",
    "sha2256": "sha256",
    "sha384": "sha384",
    "sha2384": "sha384",
    "sha512": "sha512",
    "sha2512": "sha512",
    "blake3": "blake3",
    "b3": "blake3",
    "blake2b": "blake2b",
    "blob": "git",
}
_is_other_algorithm = re.compile(r"sha\d+|blake\d.?|md5|keccak|xxh(?:ash)?|crc|hmac").fullmatch


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


HASH = _set("hash hashes digest digests checksum checksums sum sums integrity sri pin sha")
COMMIT = _set("commit commits head base rev revision ref merge merged")
PATH = _set("path file filename filepath")
_FILLER = _set(
    "a an the is has have with whose its their to s hashed pinned at as expected git id hex"
    " prefix full short first digits chars content contents value of byte bytes b kb kib mb mib gb"
)


def words_of(text: str) -> list[str]:
    """`labels`, `sha256` for "labelsSha256", "labels_sha_256" and "Labels (SHA-256)"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return [re.sub(r"[-_ ]|(?<=\d)sum", "", word.lower()) for word in _WORD.findall(spaced)]


def algorithm_of(word: str) -> str | None:
    """The algorithm that a word names: one of ours, `other`, or none."""
    return _ALGORITHMS.get(word) or ("other" if _is_other_algorithm(word) else None)


def is_hash_word(word: str) -> bool:
    return word in HASH or algorithm_of(word) is not None


def subject_of(text: str) -> list[str]:
    """The words that say more than "has the hash"."""
    plain = _FILLER | PATH
    return [word for word in words_of(text) if word not in plain and not is_hash_word(word)]
