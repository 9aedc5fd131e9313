"""Every use of PySpark's private API, so that a new release has one place to break."""

import copy
from typing import Any, TypeVar

from pyspark.ml.param import Param, Params
from pyspark.sql import SparkSession
from pyspark.sql.pandas.functions import pandas_udf as pandas_udf
from pyspark.sql.pandas.types import from_arrow_schema as from_arrow_schema
from pyspark.sql.pandas.types import from_arrow_type as from_arrow_type
from pyspark.sql.pandas.types import to_arrow_schema as to_arrow_schema
from pyspark.sql.pandas.types import to_arrow_type as to_arrow_type

H = TypeVar("H", bound="ParamHolder")

NO_PARENT = Params._dummy()
"""The parent of a param that is declared on a class."""


class ParamHolder(Params):
    # Every way to set a param passes through _before_setting.

    def _before_setting(self, name: str, value: Any) -> None:
        """A subclass may act on a param's new value, or refuse it."""

    def _set(self: H, **params: Any) -> H:
        for name, value in params.items():
            convert = self.getParam(name).typeConverter
            self._before_setting(name, None if value is None else convert(value))
            super()._set(**{name: value})
        return self

    def set(self, param: "Param[Any]", value: Any) -> None:
        """Set a param."""
        self._shouldOwn(param)
        self._set(**{param.name: value})

    def clear(self, param: "Param[Any]") -> None:
        """Return a param to its default."""
        if self.isSet(param):
            self._before_setting(param.name, self._defaultParamMap.get(param))
        super().clear(param)

    def copy(self: H, extra: "dict[Param[Any], Any] | None" = None) -> H:
        """A copy, with the params of ``extra`` set on it."""
        # PySpark's own sets every param anew, and each would count as a change.
        that, blank = copy.copy(self), copy.copy(self)
        that._paramMap, that._defaultParamMap = dict(self._paramMap), dict(self._defaultParamMap)
        blank._paramMap = {}
        return blank._copyValues(that, extra)

    def _set_defaults(self, defaults: dict[str, Any]) -> None:
        self._setDefault(**defaults)

    def _own_params(self) -> dict[str, Any]:
        return {param.name: value for param, value in self._paramMap.items()}

    def _default_params(self) -> dict[str, Any]:
        return {param.name: value for param, value in self._defaultParamMap.items()}

    @classmethod
    def _with_uid(cls: type[H], uid: str) -> H:
        return cls()._resetUid(uid)

    def _blank_model(self, model_type: type[H]) -> H:
        """A model with these params. It takes this uid too, or param maps would miss it."""
        return self._copyValues(model_type._with_uid(self.uid))


def has_hadoop(spark: SparkSession) -> bool:
    """A Connect client has no JVM, and so cannot list, rename or delete by itself."""
    return "connect" not in type(spark).__module__


def hadoop_classes(spark: SparkSession) -> tuple[Any, Any]:
    """The JVM's package ``org.apache``, and the session's Hadoop configuration."""
    jvm: Any = spark._jvm
    return jvm.org.apache, spark._jsparkSession.sessionState().newHadoopConf()


def start_jvm(stderr: int) -> None:
    """Start the JVM unless it runs, with its standard error going to this descriptor."""
    # A Connect-only client has neither.
    from pyspark import SparkContext
    from pyspark.java_gateway import launch_gateway

    gateway = SparkContext._gateway or launch_gateway(popen_kwargs={"stderr": stderr})
    SparkContext._ensure_initialized(gateway=gateway)
