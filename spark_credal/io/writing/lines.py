"""Arrow columns as lines of CSV or JSON, in the forms that Spark writes."""

import json
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_credal.io.reading.conversion import each_value
from spark_credal.io.writing.formulas import escaped

_BATCH_ROWS = 20_000
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity"}
_dumps = partial(json.dumps, ensure_ascii=False)


def csv_header(names: Sequence[str]) -> bytes:
    return f"{','.join(_csv_cells(pa.array(names, pa.string())).to_pylist())}\n".encode()


def text_blocks(table: pa.Table, file_format: str) -> Iterator[bytes]:
    if file_format == "csv":
        yield csv_header(table.column_names)
    for batch in filter(len, table.to_batches(_BATCH_ROWS)):
        if file_format == "csv":
            lines = pc.binary_join_element_wise(*map(_csv_cells, batch.columns), ",")
        else:
            lines = _objects(table.column_names, batch.columns)
        yield "\n".join([*lines.to_pylist(), ""]).encode()


def _csv_cells(values: pa.Array) -> pa.Array:
    if pa.types.is_nested(values.type):
        cells = _json(values)
    elif values.type == pa.string():
        cells = each_value(values, escaped)
    else:
        return _plain(values).fill_null("")
    quoted = _joined('"', pc.replace_substring(cells, '"', '""'), '"')
    return pc.if_else(pc.match_substring_regex(cells, r'[",\r\n]|^$'), quoted, cells).fill_null("")


def _json(values: pa.Array) -> pa.Array:
    """A null stays one."""
    if values.type == pa.string():
        return each_value(values, _dumps)
    if pa.types.is_struct(values.type):
        return _objects([field.name for field in values.type], values.flatten())
    if pa.types.is_list(values.type):
        ends = np.append(0, np.cumsum(values.value_lengths())).astype(np.int32)
        lists = pa.ListArray.from_arrays(ends, _json(values.flatten()).fill_null("null"))
        return _joined("[", pc.binary_join(lists, ","), "]")
    text = _plain(values)
    if pa.types.is_floating(values.type):
        return pc.if_else(pc.is_finite(values), text, _joined('"', text, '"'))
    return _joined('"', text, '"') if pa.types.is_temporal(values.type) else text


def _objects(names: Sequence[str], columns: Sequence[pa.Array]) -> pa.Array:
    members = (
        _joined(f"{_dumps(name)}:", _json(values).fill_null("null"))
        for name, values in zip(names, columns, strict=True)
    )
    return _joined("{", pc.binary_join_element_wise(*members, ","), "}")


def _plain(values: pa.Array) -> pa.Array:
    text = values.cast(pa.string())
    if pa.types.is_timestamp(values.type):
        return pc.replace_substring(text, " ", "T")
    if pa.types.is_floating(values.type):
        for short, name in _NOT_FINITE.items():
            text = pc.replace_substring(text, short, name)
        # Without its point, a reader would take the number for an integer.
        return pc.if_else(pc.match_substring_regex(text, r"^-?\d+$"), _joined(text, ".0"), text)
    return text


def _joined(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")
