"""From counts to probabilities: Laplace's point estimates, and two kinds of bounds."""

import numpy as np

from spark_credal.core.arrays import Floats
from spark_credal.core.binning.counts import CountBounds, CountLookup, Counts
from spark_credal.core.errors import InputError
from spark_credal.core.models.factors import Factors, FactorsOnDemand, estimated

_VANISHING = 1e-9

Bounds = tuple[Floats, Floats]
"""Lower and upper."""


def laplace(counts: Counts, count_bounds: CountBounds, less: float = 0) -> Factors:
    """Naive Bayes' joint probabilities, with ``less`` rows taken out of each class's own counts."""
    factors = _laplace_factors(count_bounds, less)
    return Factors.of(counts, _laplace_prior(counts, less), factors, count_bounds.ignored)


def joint_factors(lookup: CountLookup) -> Factors | FactorsOnDemand:
    """As ``laplace``, for counts of any size."""
    return estimated(lookup, _laplace_prior(lookup.counts), _laplace_factors)


def _laplace_factors(count_bounds: CountBounds, less: float = 0) -> Floats:
    removed = np.minimum(count_bounds.lower, less)
    return (count_bounds.lower - removed + 1) / (
        count_bounds.totals - removed + count_bounds.n_values
    )


def _laplace_prior(counts: Counts, less: float = 0) -> Floats:
    n = counts.class_totals
    return (np.maximum(n - less, 0) + 1) / (n.sum() + len(n))


def dirichlet_bounds(lower_count: Floats, upper_count: Floats, totals: Floats, s: float) -> Bounds:
    """The imprecise Dirichlet model: ``s`` hidden rows may have any value."""
    return lower_count / (totals + s), (upper_count + s) / (totals + s)


def predictive_bounds(lower_count: Floats, upper_count: Floats, totals: Floats) -> Bounds:
    """Approximate nonparametric predictive inference (A-NPI-M): each count may be off by one."""
    known = totals > 0
    shape = np.broadcast(lower_count, totals).shape
    numerator = np.where(lower_count - 1 < _VANISHING, 0, lower_count - 1)
    lower = np.divide(numerator, totals, out=np.zeros(shape), where=known)
    upper = np.divide(upper_count + 1, totals, out=np.ones(shape), where=known)
    return np.minimum(lower, 1), np.minimum(upper, 1)


def contaminated(bound: Floats, n_values: Floats, epsilon: float) -> Floats:
    """A conditional bound mixed with the uniform distribution, so that a zero erases no class."""
    return (1 - epsilon) * bound + epsilon / n_values if epsilon else bound


def most_even_counts(class_totals: Floats) -> Floats:
    """The class counts of maximum entropy among those within one row of the observed."""
    n = class_totals.sum()
    low, high = np.maximum(class_totals - 1, 0), np.minimum(class_totals + 1, n)
    levels = np.unique(np.concatenate([low, high]))
    level = np.interp(n, np.clip(levels[:, None], low, high).sum(axis=1), levels)
    return np.clip(level, low, high)


def class_weights(counts: Counts, cost: Floats) -> Floats:
    """Weighted-NCC's weight of a row of each class, in proportion to the cost of missing it."""
    missing_costs = cost.sum(axis=0)
    if not missing_costs.all():
        raise InputError(
            f"Every error on an actual {counts.classes[missing_costs.argmin()]!r} costs 0, which "
            "gives that class no weight in WeightedNCC. Price one, or use CostSensitiveNCC."
        )
    n = counts.class_totals
    return n.sum() * missing_costs / (most_even_counts(n) @ missing_costs)
