"""The columns that a model reads from a file, and the spellings that it knows."""

from collections.abc import Callable

from spark_credal.core.binning.encoders import Categories
from spark_credal.core.data.rows import Feature
from spark_credal.local.model import BaseModel


def learnt_values(model: BaseModel, is_there: Callable[[str], bool]) -> dict[Feature, list[str]]:
    """Each feature with its categories, and the further columns that the model decides by."""
    counts = model._fitted.counts
    segments = getattr(model._fitted, "segments", None)
    # Scoring names an absent one by its role. One that is also a feature is read as that.
    context = [feature for feature in model._scorer().context if is_there(feature.name)]
    encoders = [
        *((f, segments.encoder if segments and f.categorical else None) for f in context),
        *zip(counts.features, counts.encoders, strict=True),
    ]
    return {
        feature: encoder.values.tolist() if isinstance(encoder, Categories) else []
        for feature, encoder in encoders
    }
