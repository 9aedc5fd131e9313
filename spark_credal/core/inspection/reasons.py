"""The few features that matter most for each row."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from spark_credal.core.arrays import Floats, Ints, Values, blocks
from spark_credal.core.binning.counts import Encoded
from spark_credal.core.data.labels import as_text
from spark_credal.core.data.rows import Column, Context, Feature, dictionary_encode, numbers
from spark_credal.core.data.times import time_texts
from spark_credal.core.decision.decisions import Decisions, Extra, Reasons
from spark_credal.core.models.base import Scorer

_IN_A_COLUMN = _WORDS = 3
_PAIR = np.array([1, -1])
_TERMS_AT_ONCE, _ROWS_AT_ONCE = 1 << 20, 2048


def predict_with_reasons(
    scorer: Scorer, columns: Sequence[Column], extras: Collection[Extra], context: Context
) -> Decisions:
    """As ``scorer.predict``. Values and classes are text, since a Spark field has one type."""
    rows = scorer.encode(columns)
    decisions = scorer.decide(rows, extras, context)
    found = top_features(scorer, rows, decisions, _IN_A_COLUMN)
    text = np.frompyfunc(lambda value: None if value is None else as_text(value), 1, 1)
    reasons = found._replace(
        value=text(found.value), favours=text(found.favours), over=text(found.over)
    )
    return replace(decisions, reasons=reasons)


def top_features(scorer: Scorer, encoded: Encoded, decisions: Decisions, top: int) -> Reasons:
    """Those that move the log odds of the prediction against its nearest rival the most.

    The value of a free text is the words that did so.
    """
    counts, columns, n = scorer.counts, encoded.columns, len(encoded)
    shape = n, min(top, len(counts.features))
    chosen, contributions, rivals = np.empty(shape, int), np.empty(shape), np.empty(n, int)
    step = _TERMS_AT_ONCE // (len(counts.features) * len(counts.classes)) + 1
    for rows in blocks(n, min(step, _ROWS_AT_ONCE)):
        scores = _point_scores(scorer.terms(encoded[rows]))
        single, each = decisions.single[rows], np.arange(scores.shape[1])
        sets = decisions.sets[:, rows].T
        # Within a larger set, the doubt that matters is the one left to the reviewer.
        candidates = sets | (sets.sum(axis=1, keepdims=True) == 1)
        candidates[each, single] = False
        rivals[rows] = np.where(candidates, scores.sum(axis=0), -np.inf).argmax(axis=1)
        odds = (scores[1:, each, single] - scores[1:, each, rivals[rows]]).T
        # Rounded, equal terms keep the features' order in a batch of any size.
        chosen[rows] = np.argsort(-np.abs(odds).round(10), axis=1, kind="stable")[:, :top]
        contributions[rows] = np.take_along_axis(odds, chosen[rows], axis=1)
    values = np.empty(shape, dtype=object)
    for i in np.unique(chosen).tolist():
        places = np.nonzero(chosen == i)
        values[places] = plain_values(counts.features[i], columns[i], places[0])
        if counts.features[i].free_text:
            for row, rank in zip(*places, strict=True):
                odds = np.zeros(len(counts.classes))
                odds[[decisions.single[row], rivals[row]]] = (
                    np.sign(contributions[row, rank]) * _PAIR
                )
                words = scorer.words(i, values[row, rank] or "")
                values[row, rank] = telling_words(words, odds) or values[row, rank]
    classes = np.array([*counts.classes, None], dtype=object)
    signs, pair = (
        [contributions > 0, contributions < 0],
        [decisions.single[:, None], rivals[:, None]],
    )
    return Reasons(
        np.array([feature.name for feature in counts.features], dtype=object)[chosen],
        values,
        contributions,
        classes[np.select(signs, pair, -1)],
        classes[np.select(signs, pair[::-1], -1)],
    )


def telling_words(words: dict[str, Floats], direction: Floats) -> str | None:
    """The words whose scores go furthest in this direction over the classes, with how far."""
    sizes = {word: float(scores @ direction) for word, scores in words.items()}
    best = sorted((word for word in sizes if sizes[word] > 0), key=lambda word: -sizes[word])
    return ", ".join(f"{word} ({sizes[word]:+.2f})" for word in best[:_WORDS]) or None


def plain_values(feature: Feature, column: Column, rows: Ints | slice = slice(None)) -> Values:
    """As Python's own objects, with None for a missing one. A time is text."""
    if feature.kind == "time":  # only the rows asked for, since nearly every time is distinct
        levels, places = dictionary_encode(numbers(column)[rows])
        return np.array([*time_texts(levels), None], dtype=object)[places]
    levels, places = dictionary_encode(column)
    shown = levels.astype(bool) if feature.kind == "boolean" else levels
    return np.array([*shown.tolist(), None], dtype=object)[places[rows]]


def _point_scores(terms: dict[str, Floats]) -> Floats:
    """An interval counts by its middle, since its lower bound is often 0."""
    if "score" in terms:
        return terms["score"]
    return np.logaddexp(terms["lower"], terms["upper"]) - np.log(2)
