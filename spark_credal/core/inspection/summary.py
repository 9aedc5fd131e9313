"""What a model has learnt, for people to read."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape
from unicodedata import normalize

import numpy as np
import pandas as pd

from spark_credal.core.arrays import Floats
from spark_credal.core.binning.counts import Counts
from spark_credal.core.binning.encoders import Bins, Categories, Encoder
from spark_credal.core.binning.mdl import mdl_splits
from spark_credal.core.counting.information import explained_share
from spark_credal.core.data.labels import listing
from spark_credal.core.data.rows import Feature, shown
from spark_credal.core.models.base import Fitted, Scorer

_SHOWN_ROWS, _SHOWN_VALUES = 20, 5
# Signs, and marks between digits, change the meaning: A- is not A, and 1.5 is not 15.
_MARK = r"""[\s_.,;:!?'"\u2019]"""
_PUNCTUATION = re.compile(rf"{_MARK}(?!\d)|(?<=[^\W\d])(?:{_MARK}|-(?=\w))")


@dataclass(frozen=True, repr=False)
class Summary:
    """A fitted model in three tables. It prints as text, and shows as HTML in a notebook."""

    title: str
    classes: pd.DataFrame
    """Each class's weighted ``count``, ``share``, and the ``weight`` that a row of it has.

    The calibrated classifier adds how many ``independent`` observations it takes that count for.
    """
    features: pd.DataFrame
    """Most informative first: ``information`` is the share of the label's entropy explained.

    The calibrated classifier ranks them by ``importance``: their share of what moves its scores.
    """
    leftOut: pd.DataFrame
    """Each feature that plays no part, with the ``reason``."""
    notes: list[str]
    """What else to know of the model's decisions, and of values that may be misspelt."""
    remarks: list[str]
    """How it was learnt: by which time rows were held out, its trees, and its telling words."""

    @staticmethod
    def of(title: str, fitted: Fitted, scorer: Scorer) -> Summary:
        """The summary of a fit. Users get it from a model's ``summary``."""
        counts = fitted.counts
        totals, tables = counts.class_totals, counts.by_feature(counts.table)
        classes = pd.DataFrame(
            {"count": totals, "share": totals / totals.sum(), "weight": scorer.class_weights},
            pd.Index(counts.classes, name="class"),
        )
        units = np.ones(len(totals))
        if (independent := fitted.independent_rows()) is not None:
            classes["independent"] = independent.round()
            np.divide(totals, independent, out=units, where=totals > 0)
        described = zip(counts.features, counts.encoders, tables, strict=True)
        features = pd.DataFrame(
            [_described(*feature, units) for feature in described],
            pd.Index([feature.name for feature in counts.features], name="feature"),
        )
        if (importances := fitted.importances()) is not None:
            features.insert(1, "importance", importances)
        rank = "information" if importances is None else "importance"
        unused = {
            name: "one bin, since no cut tells the classes apart"
            if row.kind != "category"
            else "constant"
            for name, row in features[features["levels"] == 1].iterrows()
            if not row[rank]
        }
        left_out = pd.Series(fitted.left_out() | unused, name="reason", dtype=object)
        return Summary(
            title,
            classes,
            features.sort_values(rank, ascending=False, kind="stable"),
            left_out.rename_axis("feature").to_frame(),
            [*scorer.notes(), *_spelling_notes(counts)],
            fitted.remarks(),
        )

    def _sections(self) -> dict[str, pd.DataFrame]:
        features = self.features.drop(self.leftOut.index, errors="ignore")
        tables = {
            "Classes": self.classes,
            "Features, most informative first": features.assign(cuts=features["cuts"].map(_brief)),
            "Left out": self.leftOut,
        }
        return {
            name + f" ({_SHOWN_ROWS} of {len(table):,})" * (len(table) > _SHOWN_ROWS): (
                table.head(_SHOWN_ROWS).reset_index()
            )
            for name, table in tables.items()
            if len(table)
        }

    def __repr__(self) -> str:
        parts = (f"{name}\n{table.to_string(**_SHOWN)}" for name, table in self._sections().items())
        return "\n\n".join([self.title, *parts, *self.remarks, *self.notes])

    def _repr_html_(self) -> str:
        parts = (
            f"<p>{name}</p>{table.to_html(**_SHOWN, escape=True)}"
            for name, table in self._sections().items()
        )
        notes = (f"<p>{escape(note)}</p>" for note in (*self.remarks, *self.notes))
        body = "".join([*parts, *notes])
        # A notebook would typeset the text between two dollar signs.
        return f'<div class="mathjax_ignore tex2jax_ignore"><b>{self.title}</b>{body}</div>'


def _spelling_notes(counts: Counts) -> Iterator[str]:
    columns: dict[str, Iterable[object]] = {"The label": counts.classes}
    for feature, encoder in zip(counts.features, counts.encoders, strict=True):
        if feature.kind == "text" and isinstance(encoder, Categories):
            columns[f"The feature {feature.name!r}"] = encoder.values
    for name, values in columns.items():
        spellings: dict[str, list[object]] = {}
        for value in values:
            key = _PUNCTUATION.sub("", normalize("NFKC", str(value)).casefold())
            spellings.setdefault(key, []).append(value)
        if alike := [group for key, group in spellings.items() if key and len(group) > 1]:
            groups = "; ".join(listing(group, _SHOWN_VALUES) for group in alike[:_SHOWN_VALUES])
            more = "; ..." * (len(alike) > _SHOWN_VALUES)
            yield f"{name} has values that differ only in case or punctuation: {groups}{more}."


def _described(
    feature: Feature, encoder: Encoder, table: Floats, units: Floats
) -> dict[str, object]:
    """``units`` are the weights of one observation of each class."""
    binnings = [table]
    if isinstance(encoder, Bins):
        # Fine bins hold too few rows each to show how informative the feature is.
        starts = [0, *mdl_splits(table[: encoder.size] / units), encoder.size]
        binnings.append(np.add.reduceat(table, starts))
    cuts = encoder.cuts.tolist() if isinstance(encoder, Bins) and not feature.free_text else []
    information = max(explained_share(bins, units) for bins in binnings)
    return {
        "kind": _kind(feature),
        "information": np.nan if feature.free_text else information,  # only its length is counted
        "missing": table[encoder.size].sum() / table.sum(),
        "levels": encoder.size,
        "cuts": [shown(feature, cut) for cut in cuts],
    }


def _kind(feature: Feature) -> str:
    return "category" if feature.categorical else "words" if feature.free_text else feature.kind


def _brief(cuts: list[float | str]) -> str:
    texts = [
        (x if isinstance(x, str) else np.format_float_positional(x, 7, fractional=False, trim="-"))[
            :16
        ]
        for x in cuts
    ]
    return ", ".join(texts if len(texts) <= _SHOWN_VALUES else [*texts[:2], "...", *texts[-2:]])


def _figure(x: float) -> str:
    return f"{x:,.0f}" if x == round(x) else f"{x:,.3f}"


_SHOWN = {"index": False, "na_rep": "", "float_format": _figure}
