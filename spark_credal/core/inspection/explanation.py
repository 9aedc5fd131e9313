"""Why each row got its set, as a table."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from spark_credal.core.arrays import Bools, Ints, Values
from spark_credal.core.binning.counts import Counts
from spark_credal.core.data.labels import listing
from spark_credal.core.data.rows import Column, Context
from spark_credal.core.errors import InputError
from spark_credal.core.inspection.reasons import plain_values, telling_words
from spark_credal.core.models.base import Contributions, Scorer

PRIOR = "(prior)"
MAX_LINES = 20_000_000

_NEARLY_ALL = 0.75
_FEW_ROWS = 1
_ALIKE = "The row's values do not tell these classes apart."
_REVIEW_PAYS = "A review is expected to cost less than any single answer."


def explanation(
    scorer: Scorer, columns: Sequence[Column], context: Context, row_names: pd.Index
) -> pd.DataFrame:
    """A line for each row, feature and class. The prior counts as the first feature."""
    counts = scorer.counts
    shape = len(row_names), 1 + len(counts.features), len(counts.classes)
    require_few_lines(shape[0], shape[1] * shape[2], "row, feature and class")
    encoded = scorer.encode(columns)
    codes, contributions = encoded.codes, scorer.contributions(encoded, context)
    sets = contributions.sets
    values = np.array([np.full(shape[0], None), *map(plain_values, counts.features, columns)])
    causes = np.full(shape[0], None)
    by_cost = scorer.set_decider and scorer.set_decider.policy.objective == "cost"
    for i in np.flatnonzero(sets.sum(axis=0) >= max(2, _NEARLY_ALL * shape[2])).tolist():
        found = _causes(counts, contributions, i, codes[:, i], values[1:, i], sets[:, i])
        # A costly error can send a row to review although one class is far likelier.
        causes[i] = " ".join([_REVIEW_PAYS, *found] if by_cost else found) or _ALIKE
    row, feature, label = np.indices(shape).reshape(3, -1)
    classes = np.array([*counts.classes, None], dtype=object)
    has_text = any(f.free_text for f in counts.features)
    return pd.DataFrame(
        {
            "row": row_names.to_numpy()[row],
            "feature": np.array([PRIOR, *(f.name for f in counts.features)], dtype=object)[feature],
            "value": _or_none(values[feature, row]),
            "class": classes[label],
            **{name: part[feature, row, label] for name, part in contributions.terms.items()},
            "inSet": sets[label, row],
            "ruledOutBy": _or_none(
                classes[np.where(sets, -1, contributions.dominated_by)[label, row]]
            ),
            "cause": _or_none(causes[row]),
            **(
                {"words": _or_none(_words(scorer, values)[feature, row, label])} if has_text else {}
            ),
        }
    )


def _or_none(values: Values) -> pd.Series:
    """pandas 3 would make a column of text of these, with NaN for None."""
    return pd.Series(values, dtype=object)


def _words(scorer: Scorer, values: Values) -> Values:
    """``[prior and feature, row, class]``: the words of a free text that speak most for a class."""
    k = len(scorer.counts.classes)
    found, against_the_others = np.full((*values.shape, k), None), np.eye(k) - 1 / k
    for i in (i for i, feature in enumerate(scorer.counts.features) if feature.free_text):
        for row, text in enumerate(values[1 + i]):
            words = scorer.words(i, text or "")
            found[1 + i, row] = [telling_words(words, own) for own in against_the_others]
    return found


def require_few_lines(n_rows: int, lines_of_a_row: int, each: str) -> None:
    if n_rows * lines_of_a_row > MAX_LINES:
        raise InputError(
            f"Explaining {n_rows:,} rows would take more than {MAX_LINES:,} lines, one for each "
            f"{each}. Pass at most {MAX_LINES // lines_of_a_row:,} rows."
        )


def _causes(
    counts: Counts,
    contributions: Contributions,
    row: int,
    codes: Ints,
    values: Values,
    in_set: Bools,
) -> Iterator[str]:
    """What keeps a set wide."""
    names, classes = [f.name for f in counts.features], np.array(counts.classes, dtype=object)
    unseen, missing = codes > counts.sizes, codes == counts.sizes
    for i in np.flatnonzero(unseen):
        yield f"The value {values[i]!r} of {names[i]!r} is unseen: training never met it."
    if missing.any():
        yield f"The value of {listing(names[i] for i in np.flatnonzero(missing))} is missing."
    for c in np.flatnonzero(in_set & (counts.class_totals <= _FEW_ROWS)):
        rows = (
            "only one training row" if counts.class_totals[c] else "no training rows (it is empty)"
        )
        yield f"The class {classes[c]!r} has {rows}, so little can rule it out."
    if contributions.unconditional is not None and contributions.unconditional.any():
        always = listing(classes[contributions.unconditional])
        yield f"Too few rows of {always} were there to calibrate."
    if "lower" in contributions.terms:
        common = counts.class_totals > _FEW_ROWS
        erased = np.isneginf(contributions.terms["lower"][1:, row]) & common
        if np.array_equal(erased.any(axis=0), common) and not erased[unseen].any():
            # A few values that between them erase every lower bound.
            while erased.any():
                i = erased.sum(axis=1).argmax()
                yield (
                    f"The value {values[i]!r} of {names[i]!r} is too rare with "
                    f"{listing(classes[erased[i]])} to give a lower bound above 0."
                )
                erased &= ~erased[i]
