"""ARFF files, dense or sparse, which are parsed whole."""

import re
from collections.abc import Sequence
from typing import Any

import arff
import pyarrow as pa

from spark_credal.core.errors import InputError
from spark_credal.io.reading.dates import order_of
from spark_credal.io.reading.records import column_names

_ATTRIBUTE = r"""(?im)^[ \t]*@attribute[ \t]+('(?:\\.|[^'\\])*'|"[^"]*"|[^\s{'"][^\s{]*)[ \t]*"""
_DATE = rf"{_ATTRIBUTE} date\b[ \t'\"]*(.*)$"
# What Weka reads and liac-arff does not. The latter also rounds what INTEGER columns hold.
_REWRITES = {
    rf"{_ATTRIBUTE} (integer|real|numeric)\b.*$": r"@attribute \1 NUMERIC",
    rf"{_ATTRIBUTE} (date|string)\b.*$": r"@attribute \1 STRING",
    rf"{_ATTRIBUTE}(\{{.*?\}})[ \t]*(%.*)?$": r"@attribute \1 \2",
    r"(?im)^[ \t]*@relation\b.*$": "@relation data",
}


def without_comments(data: bytes) -> bytes:
    """Old files have comments in other encodings than their data, which do no harm."""
    return data if b"\0" in data else re.sub(rb"(?<![^\r\n])[ \t]*%[^\r\n]*", b"% ", data)


def parse_arff(
    texts: Sequence[str], path: str
) -> tuple[pa.Table, dict[str, list[str]], dict[str, str]]:
    """The rows of all files, each nominal attribute's values, and each date attribute's order."""
    parts = [_parse(re.sub(r"\r\n?", "\n", text), path) for text in texts]
    attributes = parts[0]["attributes"]
    if any(part["attributes"] != attributes for part in parts):
        raise InputError(f"The files in {path} do not all declare the same attributes.")
    rows = [row for part in parts for row in part["data"]]
    columns = [
        pa.array([row[i] for row in rows], pa.float64() if kind == "NUMERIC" else pa.string())
        for i, (_, kind) in enumerate(attributes)
    ]
    table = pa.table(columns, column_names([name for name, _ in attributes], path))
    return table, {n: kind for n, kind in attributes if isinstance(kind, list)}, parts[0]["dates"]


def _parse(text: str, path: str) -> dict[str, Any]:
    """What liac-arff gives, and the order of the parts of its ``dates``."""
    header, *data = re.split(r"(?im)^[ \t]*(?=@data)", text, maxsplit=1)
    header = header.replace("\t", " ")
    forms = {name.strip("'\""): form.partition("%")[0] for name, form in re.findall(_DATE, header)}
    dates = {name: order for name, form in forms.items() if (order := order_of(form or "yyyy"))}
    for pattern, replacement in _REWRITES.items():
        header = re.sub(pattern, replacement, header)
    try:
        return {**arff.loads("".join([header, *data])), "dates": dates}
    except (arff.ArffException, ValueError) as error:
        if re.search(r"(?m),\s*\{[\d.]+\}\s*$", text):
            raise InputError(
                f"{path} gives its rows weights in braces. Move them to an attribute, "
                "and name it with --param weightCol=NAME."
            ) from None
        # The text of liac-arff's own errors fails on a row that holds a %.
        cause = (
            str(error)
            if isinstance(error, ValueError)
            else error.message.replace("%d", str(error.line))
        )
        raise InputError(f"{path} is not valid ARFF: {cause}") from None
