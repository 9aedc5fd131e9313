"""Cross-validation of one fold: fit every trial on the other folds, and score this one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter
from typing import Any

from spark_credal.core.arrays import Ints
from spark_credal.core.binning.counts import Encoded
from spark_credal.core.data.costs import CostModel, Costs
from spark_credal.core.data.folds import stratified_folds
from spark_credal.core.data.rows import Feature, Rows, amounts_in
from spark_credal.core.decision.decisions import Decisions
from spark_credal.core.evaluation.diagnostics import Diagnostics
from spark_credal.core.evaluation.metrics import MetricSums, metric_sums
from spark_credal.core.evaluation.splits import Splits
from spark_credal.core.models.base import Fitted, Learner, Scorer
from spark_credal.core.models.training import LocalTraining, Training

Record = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    """A classifier under a cost matrix, each with the name that results give it."""

    classifier: str
    matrix: str
    costs: Costs
    review_cost: float | None
    """The price at which ``totalCost`` counts reviews."""
    diagnosed: bool = field(default=False, kw_only=True)
    """Whether its records hold what the charts of a single data set need."""


@dataclass(frozen=True)
class Candidate(Trial):
    """A trial of one of this library's classifiers."""

    learner: Learner
    features: tuple[Feature, ...]
    """Its own: of one column, one classifier may read the words and another the categories."""


def by_features(candidates: Sequence[Candidate]) -> dict[tuple[Feature, ...], list[Candidate]]:
    """The candidates that can share their counts."""
    groups: dict[tuple[Feature, ...], list[Candidate]] = {}
    for candidate in candidates:
        groups.setdefault(candidate.features, []).append(candidate)
    return groups


@dataclass(frozen=True)
class FitResult:
    candidate: Candidate
    fitted: Fitted
    fit_seconds: float

    def scorer(self) -> Scorer:
        return self.candidate.learner.scorer(self.fitted, self.candidate.costs)

    def record(self, score: "Score", repeat: int, fold: Any) -> Record:
        return record(self.candidate, score, repeat, fold, self.fit_seconds) | self.fitted.details()


@dataclass(frozen=True)
class Score:
    sums: MetricSums
    seconds: float
    diagnostics: Diagnostics | None = None

    def __add__(self, other: "Score") -> "Score":
        diagnostics = (
            self.diagnostics and other.diagnostics and self.diagnostics + other.diagnostics
        )
        return Score(self.sums + other.sums, self.seconds + other.seconds, diagnostics)


def fit_candidates(
    training: Training, candidates: Sequence[Candidate], counting_seconds: float = 0
) -> tuple[list[FitResult], list[Scorer]]:
    """Shared work is done once, but charged in full to each trial, as if it had run alone."""
    start = training.clock()
    _ = training.crosstabs
    counting_seconds += training.clock() - start
    results, scorers = [], []
    for candidate in candidates:
        start = training.clock()
        key = candidate.classifier, candidate.matrix if candidate.learner.fits_to_costs else None
        fitted = training.once(key, partial(candidate.learner.fit, training, candidate.costs))
        scorers.append(candidate.learner.scorer(fitted, candidate.costs))
        results.append(FitResult(candidate, fitted, counting_seconds + training.clock() - start))
    return results, scorers


def score_decisions(
    trial: Trial, decisions: Decisions, rows: Rows, costs: CostModel, seconds: float
) -> Score:
    """What one batch adds to a trial's results, whichever model has decided it."""
    given = decisions, rows.labels, rows.weights, costs, amounts_in(rows.context), trial.review_cost
    return Score(metric_sums(*given), seconds, Diagnostics.of(*given) if trial.diagnosed else None)


def score_rows(
    candidates: Sequence[Candidate],
    scorers: Sequence[Scorer],
    features: Sequence[Feature],
    rows: Rows,
) -> list[Score]:
    encoded: dict[Any, tuple[Encoded, float]] = {}
    scores = []
    for candidate, scorer in zip(candidates, scorers, strict=True):
        key = scorer.counts, scorer.refuses_missing, scorer.refuses_unseen
        if key not in encoded:
            start = perf_counter()
            coded = scorer.encode(rows.select(features, scorer.counts.features))
            encoded[key] = coded, perf_counter() - start
        coded, seconds = encoded[key]
        extras = [extra for extra in candidate.learner.outputs if extra == "probability"]
        start = perf_counter()
        decisions = scorer.decide(coded, extras, rows.context)
        seconds += perf_counter() - start
        scores.append(score_decisions(candidate, decisions, rows, scorer.costs, seconds))
    return scores


def record(trial: Trial, score: Score, repeat: int, fold: Any, fit_seconds: float) -> Record:
    return {
        "classifier": trial.classifier,
        "cost_matrix": trial.matrix,
        "repeat": repeat,
        "fold": fold,
        "reviewCost": trial.review_cost,
        **score.sums.values(),
        "fit_seconds": fit_seconds,
        "predict_seconds": score.seconds,
        "seconds": fit_seconds + score.seconds,
        **({"diagnostics": score.diagnostics.to_json()} if score.diagnostics else {}),
    }


@dataclass(frozen=True)
class LocalValidation:
    """A data set that fits in one task, with all that its units of (repeat, fold) need."""

    data: LocalTraining
    candidates: Sequence[Candidate]
    fold_names: Sequence[Any]
    seed: int | None
    """None when the rows carry the user's own folds, or their places in time."""
    grouped: bool
    splits: Splits

    def folds(self, repeat: int) -> Ints:
        """Each row's place in ``splits``."""
        rows = self.data.rows
        if self.seed is None:
            return rows.folds
        groups = rows.folds if self.grouped else None
        return stratified_folds(rows.labels, groups, len(self.fold_names), [self.seed, repeat])

    def run(self, repeat: int, fold: int) -> list[Record]:
        data, places = self.data, self.folds(repeat)
        rows = data.rows.take(self.splits.trains(places, fold))
        held_out = data.rows.take(places == self.splits.tested(fold))
        records = []
        for features, candidates in by_features(self.candidates).items():
            own = replace(rows, columns=rows.select(data.features, features))
            training = LocalTraining(data.classes, list(features), own)
            results, scorers = fit_candidates(training, candidates)
            scores = score_rows(candidates, scorers, data.features, held_out)
            records += [
                result.record(score, repeat, self.fold_names[fold])
                for result, score in zip(results, scores, strict=True)
            ]
        return records
