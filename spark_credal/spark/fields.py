"""Looking up a name in a schema as Spark does: by exact name, or else in any case."""

from pyspark.sql import types as T

from spark_credal.core.data import checks
from spark_credal.core.data.fields import splits


class Fields:
    """The columns of a DataFrame, or the fields of a struct."""

    def __init__(self, struct: T.StructType) -> None:
        self._names = struct.names
        self._fields: dict[str, list[T.StructField]] = {}
        for field in struct.fields:
            self._fields.setdefault(field.name.lower(), []).append(field)

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._fields

    def path(self, name: str) -> list[T.StructField]:
        """The field of this name, after the structs that hold it. Empty if there is none."""
        if field := self._own(name):
            return [field]
        for outer, inner in splits(name):
            field = self._own(outer)
            held = field and field.dataType
            if field and isinstance(held, T.StructType) and (rest := Fields(held).path(inner)):
                return [field, *rest]
        return []

    def names_near(self, name: str) -> list[str]:
        """For an absent name: the fields of the struct that it points into, or else all here."""
        for outer, _ in () if self.path(name) else splits(name):
            if (path := self.path(outer)) and isinstance(held := path[-1].dataType, T.StructType):
                return [f"{outer}.{field}" for field in held.names]
        return self._names

    def _own(self, name: str) -> T.StructField | None:
        alike = self._fields.get(name.lower(), [])
        found = [field for field in alike if field.name == name] or alike
        if len(found) > 1:
            raise checks.ambiguous_column_error(name)
        return found[0] if found else None
