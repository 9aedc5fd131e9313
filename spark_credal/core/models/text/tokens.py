"""Text as words. Saved models depend on every rule here.

Letters are told from punctuation by fixed ranges, because ``\\w`` changes with Python's version of
Unicode and cuts words at their vowel signs. Unicode keeps normal forms and case folding stable.
"""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

import numpy as np

from spark_credal.core.arrays import Ints

MAX_CHARACTERS = 10_000
"""The rest of a text is not read."""
_MAX_LETTERS = 30
_GRAM_SIZES = (2, 3, 4)

_SEPARATORS = (
    r"\x00-\x2f\x3a-\x40\x5b-\x60\x7b-\xa9\xab-\xac\xae-\xb4\xb6-\xb9\xbb-\xbf\xd7\xf7"
    r"\u037e\u0387\u0589\u05be\u060c\u061b\u061f\u06d4\u0964\u0965\u0f0b-\u0f12\u104a\u104b"
    r"\u1361-\u1368\u1680\u17d4-\u17d6\u2000-\u200b\u200e-\u206f\u2190-\u25ff\u2e00-\u2e7f"
    r"\u3000-\u3004\u3008-\u3020\u30fb\ud800-\udfff\ufe00-\ufe6f\ufeff-\uff0f\uff1a-\uff20"
    r"\uff3b-\uff40\uff5b-\uff65\ufffd"
)
# Thai, Lao, Burmese, Khmer, kana and Han have no spaces, so each character counts as a word. So do
# currency signs, emoji and the marks of questions and exclamations.
_SINGLES = (
    r"!?$%\xa3\u0e00-\u0eff\u1000-\u1049\u104c-\u109f\u1780-\u17d3\u17d7-\u17ff\u20a0-\u20cf"
    r"\u2600-\u27bf\u2b00-\u2bff\u3005-\u3007\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uf900-\ufaff"
    r"\uff01\uff1f\uff66-\uff9f\U0001f000-\U0001faff\U00020000-\U0003ffff"
)
_LETTER = rf"[^{_SEPARATORS}{_SINGLES}\u200c\u200d]"
_JOINER = r"['\u2019\u200c\u200d]"
_VOICING = r"[\u3099\u309a\uff9e\uff9f]"
WORD = re.compile(rf"{_LETTER}+(?:{_JOINER}{_LETTER}+)*|[{_SINGLES}]{_VOICING}?")
_UNSPACED = re.compile(rf"[{_SINGLES}] [{_SINGLES}]")


def folded(word: str) -> str:
    """One spelling for all cases and normal forms of a word."""
    if not word.isascii():
        word = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", word).casefold())
        word = word.replace("\u2019", "'").replace("\xad", "")
    return word.lower()[:_MAX_LETTERS]


def joined(first: str, second: str) -> str:
    """A pair of words as it is written."""
    return first + second if _UNSPACED.fullmatch(f"{first} {second}") else f"{first} {second}"


def grams_of(word: str) -> list[str]:
    """The runs of a few letters in a word, with a space for its start and its end.

    >>> grams_of("cat")
    [' c', 'ca', 'at', 't ', ' ca', 'cat', 'at ', ' cat', 'cat ']
    """
    padded = f" {word} "
    return [padded[i : i + n] for n in _GRAM_SIZES for i in range(len(padded) - n + 1)]


class Tokens(NamedTuple):
    """Texts as one sequence of indices into their distinct words."""

    words: list[str]
    ids: Ints
    lengths: Ints
    """The number of words in each text."""

    @staticmethod
    def of(texts: Iterable[str]) -> Tokens:
        spellings: dict[str, int] = defaultdict(count().__next__)
        words: dict[str, int] = defaultdict(count().__next__)
        found: list[int] = []
        lengths = []
        for text in texts:
            own = WORD.findall(text, 0, MAX_CHARACTERS)
            found += map(spellings.__getitem__, own)
            lengths.append(len(own))
        ids = np.array([words[folded(spelling)] for spelling in spellings], np.int32)
        return Tokens(list(words), ids[np.array(found, np.int32)], np.array(lengths, np.int64))

    @property
    def texts(self) -> Ints:
        """The text that each token is in."""
        return np.arange(len(self.lengths)).repeat(self.lengths)


def pair_keys(ids: Ints, texts: Ints, n_words: int) -> tuple[Ints, Ints]:
    """Where two neighbours both have an id below ``n_words``, and one number for the two."""
    known = ids < n_words
    at = np.flatnonzero(known[:-1] & known[1:] & (texts[:-1] == texts[1:]))
    return at, ids[at].astype(np.int64) * n_words + ids[at + 1]
