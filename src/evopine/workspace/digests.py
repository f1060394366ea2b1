"""Telling whether a text file is still as it was written."""

import hashlib
from codecs import BOM_UTF8


def as_written(content: bytes) -> bytes:
    """``content`` without the byte-order mark and line ends that an editor or git may add."""
    return content.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")


def digest_of(content: bytes) -> str:
    return hashlib.sha256(as_written(content)).hexdigest()
