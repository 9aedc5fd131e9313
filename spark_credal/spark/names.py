"""Referring to the user's columns. No other module quotes a name.

Wide data needs SQL text, since a Column for each of thousands takes many calls to the JVM. But
Spark rewrites SQL text before it parses it, even within quotes: ``price${usd}`` becomes ``price``.
So only a name of harmless characters is ever put there, and any other has an alias.
"""

import re
from collections.abc import Iterable

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_credal.spark.fields import Fields

_HARMLESS = re.compile(r"[\w .,:=()\[\]<>/%#&@|+-]+")


def quoted(name: str) -> str:
    """A name for ``col`` or ``select``, which would read a dot as syntax. Not for SQL text."""
    return "`" + name.replace("`", "``") + "`"


def column(name: str) -> Column:
    return F.col(quoted(name))


def sql_name(name: str) -> str:
    """A column in SQL text, for a frame that has been through ``with_aliases``."""
    return quoted(name if _HARMLESS.fullmatch(name) else derived_name("alias", name))


def as_text(name: str) -> str:
    # The cast drops any collation, under which unequal text could hash alike.
    return f"CAST({sql_name(name)} AS STRING)"


def derived_name(purpose: str, name: str) -> str:
    """The name of a column that is added for the sake of the column ``name``."""
    return f"credal_{purpose}_{name.encode().hex()}"


def aliases(frame: DataFrame, names: Iterable[str]) -> dict[str, Column]:
    """The columns to add for these names: a struct's field under its whole name, and aliases."""
    names = list(dict.fromkeys(names))
    fields = Fields(frame.schema) if any("." in name for name in names) else None
    added = {}
    for name in names:
        path = fields.path(name) if fields else []
        if len(path) > 1:
            added[name] = F.col(".".join(quoted(field.name) for field in path))
        if not _HARMLESS.fullmatch(name):
            added[derived_name("alias", name)] = added[name] if name in added else column(name)
    return added


def with_aliases(frame: DataFrame, names: Iterable[str]) -> DataFrame:
    """``frame`` with the aliases of these columns. Renaming them would break ``frame["x"]``."""
    added = aliases(frame, names)
    return frame.withColumns(added) if added else frame
