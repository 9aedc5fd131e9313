"""What a set earns under MIC and the utilities u65 and u80."""

import numpy as np

from spark_credal.core.arrays import Floats
from spark_credal.core.data.costs import in_cheapest_errors

UTILITIES = {"u65": (1.6, 0.6), "u80": (2.2, 1.2)}


def hit_reward(metric: str, size: Floats, n_classes: int) -> Floats:
    """What a set of this size earns, under ``mic`` or a utility, when it holds the truth."""
    if metric == "mic":
        return np.log(n_classes / size)
    linear, square = UTILITIES[metric]
    return linear / size - square / size**2


def miss_penalties(cost: Floats) -> Floats:
    """What ``mic`` takes away for each error."""
    return in_cheapest_errors(cost) * np.log(len(cost)) / (len(cost) - 1)
