"""Another model's probabilities, which may be a vector or an array."""

from pyspark import sql
from pyspark.ml.functions import vector_to_array
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_credal.core.data.rows import Feature
from spark_credal.core.errors import InputError
from spark_credal.spark.names import column, derived_name
from spark_credal.spark.schema import Schema, kind_of


class ProbabilityColumn:
    """The column ``name`` of a frame."""

    def __init__(self, frame: sql.DataFrame, name: str) -> None:
        field = Schema(frame).field(name, "probability")
        self.name, self._frame, self._metadata = field.name, frame, field.metadata
        self._is_vector = isinstance(data_type := field.dataType, VectorUDT)
        is_array = isinstance(data_type, T.ArrayType) and kind_of(data_type.elementType) == "number"
        if not (self._is_vector or is_array):
            raise InputError(
                f"The column {name!r} is of type {data_type.simpleString()}. It must be a vector "
                "or an array, with a probability for each class."
            )
        self._declared_size: int | None = self._metadata.get("ml_attr", {}).get("num_attrs")

    def size(self) -> int:
        """From the metadata, or else from the first row."""
        if self._declared_size:
            return self._declared_size
        if self._frame.isStreaming:
            raise InputError("This stream does not say how many classes there are. Set classes.")
        first = self._frame.where(column(self.name).isNotNull()).select(self._array()).first()
        if first is None:
            raise InputError(
                f"No row has probabilities in {self.name!r}, so the classes are unknown. "
                "Set classes."
            )
        return len(first[0])

    def least_positive(self) -> float:
        """The smallest probability above 0, or 1 if there is none."""
        least = F.min(F.array_min(F.filter(self._array(), lambda value: value > 0)))
        return float(self._frame.select(least).collect()[0][0] or 1)

    def by_class(self, n_classes: int) -> tuple[sql.DataFrame, list[Feature]]:
        """The frame with a column for each class. They are null in a row of another length."""
        if self._declared_size not in (None, n_classes):
            raise InputError(
                f"The column {self.name!r} holds {self._declared_size} probabilities in each row, "
                f"and there are {n_classes} classes. Name the other model's classes, in its order."
            )
        array = derived_name("array", self.name)
        names = [f"{array}_{i}" for i in range(n_classes)]
        cells = (
            f"if(size({array}) = {n_classes}, double({array}[{i}]), NULL) AS {name}"
            for i, name in enumerate(names)
        )
        frame = self._frame.withColumn(array, self._array()).selectExpr("*", *cells).drop(array)
        return frame, [Feature(name, "number", False) for name in names]

    def replaced(self, frame: sql.DataFrame, vector: str) -> sql.DataFrame:
        """``frame`` with the values of the column ``vector`` in this one, in its own type."""
        values = column(vector) if self._is_vector else vector_to_array(column(vector))
        described = values.alias(self.name, metadata=self._metadata or None)
        return frame.withColumn(self.name, described).drop(vector)

    def _array(self) -> sql.Column:
        values = column(self.name)
        if not self._is_vector:
            return values
        # vector_to_array builds an object for each row and fails on a null, so it gets only the
        # sparse vectors.
        parts = F.unwrap_udt(values)
        return F.when(parts["indices"].isNull(), parts["values"]).otherwise(vector_to_array(values))
