"""Synthetic files, and their digests by other means than the product's."""

import base64
import hashlib

from blake3 import blake3

RESULT, LABELS, REJECTED = '{"f1": 0.71}\n', "case,label\n1,bug\n", '{"f1": 0.42}\n'
FILES = {"runs/a/result.json": RESULT, "data/labels.csv": LABELS}


def sha(text, algorithm="sha256"):
    return hashlib.new(algorithm, text.encode()).hexdigest()


def b3(text):
    return blake3(text.encode()).hexdigest()


def blob_id(text):
    return sha(f"blob {len(text.encode())}\0{text}", "sha1")


def sri(text, algorithm="sha256"):
    return f"{algorithm}-{base64.b64encode(bytes.fromhex(sha(text, algorithm))).decode()}"


def spelt(template, content):
    """A document whose placeholders are filled with the digests of `content`."""
    whole = sha(content)
    digests = {
        "<hex>": whole,
        "<HEX>": whole.upper(),
        "<8>": whole[:8],
        "<16>": whole[:16],
        "<tail>": whole[-8:],
        "<b3>": b3(content),
        "<blob>": blob_id(content),
        "<512>": sha(content, "sha512"),
        **{f"<sri{bits}>": sri(content, f"sha{bits}") for bits in (256, 384, 512)},
    }
    for placeholder, digest in digests.items():
        template = template.replace(placeholder, digest)
    return template
