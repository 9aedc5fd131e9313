"""From the data of format 1, which release 0.1.0 wrote, to that of format 2."""

from typing import Any

_TYPES = {
    "fitted": "naiveModel",
    "selection": "selectiveModel",
    "pool": "calibratedModel",
    "lookup": "network",
    "links": "pairs",
    "question": "split",
    "texts": "values",
}
_FIELDS = {
    "bins": {"fill": "imputedCode"},
    "categories": {"fill": "imputedCode"},
    "counts": {"class_totals": "totals"},
    "calibration": {"class_scales": "classScales"},
    "ensemble": {"log_prior": "bias", "extras": "highCardinality"},
    "lookup": {"starts": "offsets", "links": "pairs"},
    "links": {"level_of_place": "levels", "starts": "offsets"},
    "ferns": {"n_classes": "numClasses"},
    "fern": {"questions": "splits"},
    "question": {"answers": "branches", "size": "numBranches"},
    "discriminant": {"centres": "means", "whiteners": "whitening"},
    "axes": {"starts": "offsets"},
}


def upgraded(data: dict[str, Any]) -> dict[str, Any]:
    """The parts of a model, by name."""
    return _renamed(data)["items"]


def _renamed(value: Any) -> Any:
    match value:
        case list():
            return [_renamed(item) for item in value]
        case {"type": "map", "items": items}:
            return {"type": "map", "items": {key: _renamed(item) for key, item in items.items()}}
        case {"type": tag, **fields}:
            names = _FIELDS.get(tag, {})
            renamed = {names.get(str(name), name): _renamed(x) for name, x in fields.items()}
            return {"type": _TYPES.get(tag, tag), **renamed}
    return value
