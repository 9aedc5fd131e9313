"""Bayesian networks that need only the counts of values and of pairs, as lookups."""

from collections.abc import Iterable, Sequence

import numpy as np

from spark_credal.core.arrays import Floats
from spark_credal.core.binning.counts import Counts
from spark_credal.core.counting.information import entropy, mutual_information
from spark_credal.core.models.ensemble.binnings import Binning
from spark_credal.core.models.ensemble.lookups import Link, Links, Network
from spark_credal.core.models.ensemble.pairs import Pair

_SHRINKAGE = 2.0
"""The pseudo-counts with which each estimate is shrunk toward the next simpler one."""
_KERNEL_WIDTH = 0.9
_NEGLIGIBLE = 0.02

PairTables = Iterable[tuple[Pair, Floats]]


def _smoothing_kernel(binning: Binning) -> Floats:
    """A Gaussian kernel that shares each bin's rows with its neighbours."""
    kernel, n = np.eye(len(binning)), binning.n_ordered
    bins = np.arange(n)
    kernel[:n, :n] = np.exp(-(((bins[:, None] - bins) / _KERNEL_WIDTH) ** 2) / 2)
    return kernel / kernel.sum(axis=0)


def _smoothed(kernel: Floats | None, counts: Floats) -> Floats:
    if kernel is None:
        return counts
    return (kernel @ counts.reshape(len(counts), -1)).reshape(counts.shape)


def _likelihoods(counts: Floats) -> Floats:
    """P(level | class), shrunk toward P(level), so that a class with few rows has little effect."""
    overall = (counts.sum(axis=1, keepdims=True) + 1) / (counts.sum() + len(counts))
    return (counts + _SHRINKAGE * overall) / (counts.sum(axis=0) + _SHRINKAGE)


def _centred_logs(likelihoods: Floats) -> Floats:
    """Log likelihoods, less a constant in each level that is the same for all classes."""
    return np.log(likelihoods / likelihoods.mean(axis=1, keepdims=True))


def _log_lift(table: Floats, child: Floats) -> Floats:
    """How much the parent's level changes the log likelihood of the child's."""
    return np.log((table / child + _SHRINKAGE) / (table.sum(axis=1, keepdims=True) + _SHRINKAGE))


def _network(
    counts: Counts,
    binnings: Sequence[Binning],
    tables: Sequence[Floats],
    links: Links | None = None,
) -> Network:
    """Tables by level as one table in the layout of ``counts``, with 0 for other features."""
    table = np.zeros_like(counts.table)
    parts = counts.by_feature(table)
    for binning, part in zip(binnings, tables, strict=True):
        parts[binning.feature][:] = binning.by_code(part)
    return Network(counts.starts, table, links)


def weighted_naive(counts: Counts, binnings: Sequence[Binning]) -> Network:
    """Naive Bayes with each feature weighted by its gain ratio, which damps the noisy ones."""
    ratios = np.array([v.information / (entropy(v.counts.sum(axis=1)) + 1e-9) for v in binnings])
    ratios /= ratios.max(initial=1e-9)
    tables = [
        r * _centred_logs(_likelihoods(v.counts)) for r, v in zip(ratios, binnings, strict=True)
    ]
    return _network(counts, binnings, tables)


def averaged(counts: Counts, binnings: Sequence[Binning], tables: PairTables) -> Network:
    """AODE: the mean of the networks in which one feature is a parent of the others."""
    marginals = [_likelihoods(binning.counts) for binning in binnings]
    links = [
        Link(binnings[parent], binnings[child], _log_lift(directed, marginals[child]))
        for (i, j), table in tables
        for parent, child, directed in ((i, j, table), (j, i, table.swapaxes(0, 1)))
    ]
    return _network(
        counts,
        binnings,
        list(map(_centred_logs, marginals)),
        Links.of(counts, links, averaged=True),
    )


def forest(counts: Counts, binnings: Sequence[Binning], tables: PairTables) -> Network:
    """The geometric mean of all tree-shaped networks, with most weight on the strongest links."""
    kernels = [_smoothing_kernel(v) if v.n_ordered > 2 else None for v in binnings]
    marginals = [
        _likelihoods(_smoothed(k, v.counts)) for k, v in zip(kernels, binnings, strict=True)
    ]
    by_pair = dict(tables)
    shares = _link_probabilities(
        list(by_pair), np.array([mutual_information(t) for t in by_pair.values()])
    )
    links = []
    for ((i, j), table), share in zip(by_pair.items(), shares, strict=True):
        if share > _NEGLIGIBLE:
            flipped = _smoothed(kernels[j], _smoothed(kernels[i], table).swapaxes(0, 1))
            down, up = (
                _log_lift(flipped.swapaxes(0, 1), marginals[j]),
                _log_lift(flipped, marginals[i]),
            )
            links.append(Link(binnings[i], binnings[j], share / 2 * (down + up.swapaxes(0, 1))))
    return _network(
        counts,
        binnings,
        list(map(_centred_logs, marginals)),
        Links.of(counts, links, averaged=False),
    )


def _link_probabilities(pairs: Sequence[Pair], strengths: Floats) -> Floats:
    """Each link's probability in a random spanning tree: weight times effective resistance."""
    if not strengths.any():
        return strengths
    weights = (strengths / strengths.max()) ** 4 + 1e-9
    ends = np.unique(pairs, return_inverse=True)[1].reshape(-1, 2)
    nodes = np.eye(ends.max() + 1)
    incidence = nodes[ends[:, 0]] - nodes[ends[:, 1]]
    laplacian = incidence.T * weights @ incidence + 1e-9 * nodes
    return weights * (incidence.T * np.linalg.solve(laplacian, incidence.T)).sum(axis=0)
