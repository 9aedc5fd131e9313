"""A linear model of the words, word pairs and letter runs in a text."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spark_credal.core.arrays import Floats, Ints, Values, blocks
from spark_credal.core.caching import PicklesFieldsOnly
from spark_credal.core.data.rows import Column, dictionary_encode
from spark_credal.core.models.text.tokens import (
    MAX_CHARACTERS,
    WORD,
    Tokens,
    grams_of,
    joined,
    pair_keys,
)

FAMILIAR = 0.5
"""An unknown word counts if more than this share of its grams is known. Any word has a few."""

_TEXTS_AT_ONCE = 2_000
_CELLS_AT_ONCE = 200_000


class _Terms(NamedTuple):
    """Each occurrence of a word or a known pair, by the position of its first token.

    Unknown words are numbered after the model's own terms, and bring their effects and masses.
    """

    positions: Ints
    ids: Ints
    effects: Floats
    masses: Floats


@dataclass(frozen=True, eq=False)
class WordModel(PicklesFieldsOnly):
    """A text scores ``sum(f * effect) / sqrt(sum(f**2 * mass))`` over its distinct terms.

    A term is a word or a pair, and ``f`` is 1 + log(its count). The effect and mass of a known word
    include those of its grams. An unknown word has those of its grams alone.
    """

    vocabulary: Values
    pairs: Ints
    """Sorted numbers ``first * len(vocabulary) + second``."""
    grams: Values
    effects: Floats
    """``[term, class]``: the words, then the pairs, then the grams."""
    masses: Floats
    strengths: Ints
    """``[class, rank]``: the terms that speak most for each class, padded with -1."""
    least_mass: float
    """A shorter text is scaled as if it had this, or its few words would each count for many."""

    def score(self, column: Column) -> Floats:
        """Logits ``[row, class]`` with no class prior. They are 0 where nothing is known."""
        texts, codes = dictionary_encode(column)
        if len(codes) == 1:
            return self._score_tokens(Tokens.of([texts[codes[0]] if codes[0] < len(texts) else ""]))
        # A slice of a column keeps the texts of all its rows.
        used, own = np.unique(codes, return_inverse=True)
        present, scores = used[used < len(texts)], np.zeros((len(used), self.effects.shape[1]))
        for block in blocks(len(present), _TEXTS_AT_ONCE):
            scores[: len(present)][block] = self._score_tokens(Tokens.of(texts[present[block]]))
        return scores[own]

    def _score_tokens(self, tokens: Tokens) -> Floats:
        """Logits ``[text, class]``."""
        texts = tokens.texts
        terms = self._terms(tokens, texts)
        size = len(self.masses) + len(terms.masses)
        keys = np.sort(texts[terms.positions] * size + terms.ids)
        edges = _edges(keys)
        owners, ids = np.divmod(keys[edges[:-1]], size)
        shares = self._shares(terms, owners, ids, edges[1:] - edges[:-1])
        scores = np.zeros((len(tokens.lengths), self.effects.shape[1]))
        for block in blocks(len(ids), max(_CELLS_AT_ONCE // scores.shape[1], 1)):
            parts = _rows_of(self.effects, terms.effects, ids[block]) * shares[block, None]
            _add_runs(scores, owners[block], parts)
        return scores

    def words(self, text: str) -> dict[str, Floats]:
        """What each word or pair adds to the score, under its first spelling in the text."""
        tokens = Tokens.of([text])
        terms = self._terms(tokens, tokens.texts)
        ids, first, counts = np.unique(terms.ids, return_index=True, return_counts=True)
        shares = self._shares(terms, np.zeros_like(ids), ids, counts)
        parts = _rows_of(self.effects, terms.effects, ids) * shares[:, None]
        spans = [match.span() for match in WORD.finditer(text, 0, MAX_CHARACTERS)]
        starts = terms.positions[first]
        ends = starts + (first >= len(spans))
        return {
            text[spans[starts[i]][0] : spans[ends[i]][1]]: parts[i]
            for i in np.lexsort((ends, starts))
            if parts[i].any()
        }

    def strongest(self, n: int) -> list[list[str]]:
        """For each class, up to ``n`` words or pairs that speak most for it."""
        return [[self._name(term) for term in terms[:n] if term >= 0] for terms in self.strengths]

    def _name(self, term: int) -> str:
        size = len(self.vocabulary)
        if term < size:
            return self.vocabulary[term]
        first, second = divmod(self.pairs[term - size], size)
        return joined(self.vocabulary[first], self.vocabulary[second])

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return {word: i for i, word in enumerate(self.vocabulary)}

    @cached_property
    def _gram_ids(self) -> dict[str, int]:
        return {gram: i for i, gram in enumerate(self.grams, len(self.masses) - len(self.grams))}

    def _terms(self, tokens: Tokens, texts: Ints) -> _Terms:
        known = self._word_ids
        ids = np.array([known.get(word, -1) for word in tokens.words], np.int64)
        unknown = (ids < 0).nonzero()[0]
        ids[unknown] = len(self.masses) + np.arange(len(unknown))
        ids = ids[tokens.ids]
        at, keys = pair_keys(ids, texts, len(self.vocabulary) if len(self.pairs) else 0)
        places = self.pairs.searchsorted(keys)
        found = self.pairs.take(places, mode="clip") == keys
        return _Terms(
            np.concatenate([np.arange(len(ids)), at[found]]),
            np.concatenate([ids, places[found] + len(self.vocabulary)]),
            *self._from_grams([tokens.words[i] for i in unknown.tolist()]),
        )

    def _from_grams(self, words: list[str]) -> tuple[Floats, Floats]:
        """The effects and masses of unknown words."""
        effects, masses = np.zeros((len(words), self.effects.shape[1])), np.zeros(len(words))
        if words:
            found = [self._familiar_grams(word) for word in words]
            owners = np.arange(len(words)).repeat([len(own) for own in found])
            ids = np.array([i for own in found for i in own], np.int64)
            masses += np.bincount(owners, self.masses[ids], len(words))
            for block in blocks(len(ids), max(_CELLS_AT_ONCE // effects.shape[1], 1)):
                _add_runs(effects, owners[block], self.effects[ids[block]])
        return effects, masses

    def _familiar_grams(self, word: str) -> list[int]:
        grams = grams_of(word)
        ids = [i for i in map(self._gram_ids.get, grams) if i is not None]
        return ids if len(ids) > FAMILIAR * len(grams) else []

    def _shares(self, terms: _Terms, owners: Ints, ids: Ints, counts: Ints) -> Floats:
        """What multiplies the effect of each distinct term of each text."""
        frequencies = 1 + np.log(counts)
        totals = np.bincount(owners, frequencies**2 * _rows_of(self.masses, terms.masses, ids))
        return frequencies / np.sqrt(np.maximum(totals, self.least_mass))[owners]


def _rows_of(table: Floats, extra: Floats, ids: Ints) -> Floats:
    """Rows of ``table`` followed by ``extra``, without a copy of the table."""
    if not len(table):
        return extra[ids]
    rows = table.take(ids, axis=0, mode="clip")
    if len(extra):
        beyond = (ids >= len(table)).nonzero()[0]
        rows[beyond] = extra[ids[beyond] - len(table)]
    return rows


def _edges(values: Ints) -> Ints:
    """Where each run of equal values starts, and then where the last one ends."""
    changes = np.ones(len(values) + 1, bool)
    changes[1:-1] = values[1:] != values[:-1]
    return changes.nonzero()[0]


def _add_runs(sums: Floats, owners: Ints, parts: Floats) -> None:
    """Add each part to its owner's sum. The owners are sorted."""
    if len(owners):
        starts = _edges(owners)[:-1]
        sums[owners[starts]] += np.add.reduceat(parts, starts)
