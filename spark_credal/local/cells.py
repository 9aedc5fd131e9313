"""Finding a pandas column, or a value of a row, by a name such as ``vitals.pulse``."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from spark_credal.core.data import checks
from spark_credal.core.data.fields import NESTED_ROLES, splits

_ABSENT = object()


def column_named(frame: pd.DataFrame, name: str, role: str = "feature") -> pd.Series:
    """The column of this name, or else a field of a column of dicts."""
    if name in frame.columns:
        if (series := frame[name]).ndim > 1:
            raise checks.ambiguous_column_error(name)
        return series
    for outer, inner in splits(name) if role in NESTED_ROLES else ():
        if outer in frame.columns:
            cells = column_named(frame, outer, role).tolist()
            values = [_field(cell, inner) for cell in cells]
            # A dict may leave a key out, but one that none has is likelier a mistake.
            if not any(x is _ABSENT for x in values) or any(
                x is not _ABSENT and not is_null(cell)
                for x, cell in zip(values, cells, strict=True)
            ):
                found = (None if x is _ABSENT else x for x in values)
                return pd.Series(np.fromiter(found, object, len(values)), frame.index)
    raise checks.absent_column_error(role, name, frame.columns)


def value_named(row: Mapping[str, Any], name: str) -> Any:
    if (value := row[name] if name in row else _field(row, name)) is _ABSENT:
        raise checks.absent_column_error("feature", name, row)
    return value


def fields_of(cell: Any) -> Mapping[str, Any] | None:
    """A struct's fields: it is a dict, or a Row of Spark. None for any other value."""
    if isinstance(cell, Mapping):
        return cell
    return cell.asDict() if hasattr(cell, "asDict") else None


def as_array(cell: Any) -> Any:
    """The elements of a list, an array or a vector of Spark. None for any other value."""
    if isinstance(cell, list | tuple | pd.Series) or (isinstance(cell, np.ndarray) and cell.ndim):
        return cell
    return cell.toArray() if hasattr(cell, "toArray") else None


def is_null(cell: Any) -> bool:
    return cell is None or cell is pd.NA or (isinstance(cell, float) and cell != cell)


def present(cells: Iterable[Any]) -> Iterator[Any]:
    return (cell for cell in cells if not is_null(cell))


def _field(cell: Any, path: str) -> Any:
    """Each field of a null struct is null."""
    if (fields := fields_of(cell)) is None:
        return None if is_null(cell) else _ABSENT
    if path in fields:
        return fields[path]
    found = (_field(fields[outer], inner) for outer, inner in splits(path) if outer in fields)
    return next((value for value in found if value is not _ABSENT), _ABSENT)
