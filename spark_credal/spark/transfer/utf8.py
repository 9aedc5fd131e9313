"""Spark's strings are any bytes, and Python's are Unicode. This maps them one to one.

A byte that is not UTF-8 becomes a private-use character. Python's own escape, a lone surrogate,
could not be printed or put in an Arrow array.
"""

import re

_FIRST = 0x10FE00
_ESCAPES = "\U0010fe80-\U0010feff"
_TO_ESCAPE = re.compile(f"[\udc80-\udcff{_ESCAPES}]")
_ESCAPED = re.compile(f"[{_ESCAPES}]")


def decoded(raw: bytes) -> str:
    text = raw.decode(errors="surrogateescape")
    return text if text.isascii() else _TO_ESCAPE.sub(_escaped, text)


def encoded(text: str) -> bytes:
    if text.isascii():
        return text.encode()
    surrogates = _ESCAPED.sub(lambda found: chr(ord(found[0]) - _FIRST + 0xDC00), text)
    return surrogates.encode(errors="surrogateescape")


def _escaped(found: re.Match[str]) -> str:
    return "".join(chr(_FIRST + byte) for byte in found[0].encode(errors="surrogateescape"))
