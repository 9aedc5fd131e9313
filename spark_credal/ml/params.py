"""Params as ``pyspark.ml`` has them, from their specs in ``local.params``."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

from pyspark.ml.param import Param
from pyspark.sql import DataFrame

from spark_credal.core.data.labels import listing
from spark_credal.core.errors import InputError
from spark_credal.local.params import PARAMS, ParamSpec
from spark_credal.spark.fit.targets import Targets
from spark_credal.spark.private import NO_PARENT, ParamHolder

T = TypeVar("T")
S = TypeVar("S", bound="Stage")


def param(spec: ParamSpec[T]) -> tuple["Param[T]", Callable[[Any], T], Callable[[S, T], S]]:
    """A param with its getter and setter."""

    def get(self: Any) -> T:
        return self._value(spec.name)

    def set_(self: S, value: T) -> S:
        return self.setParams(**{spec.name: value})

    get.__doc__, set_.__doc__ = (f"{verb} ``{spec.name}``: {spec.doc}" for verb in ("Get", "Set"))
    return Param(NO_PARENT, spec.name, spec.doc, spec), get, set_


def _in_numpydoc(spec: ParamSpec[Any]) -> str:
    default = "optional" if spec.default is None else f"default={spec.default!r}"
    doc = textwrap.fill(spec.doc[0].upper() + spec.doc[1:], 88)
    return f"{spec.name} : {default}\n{textwrap.indent(doc, '    ')}"


class Stage(ParamHolder):
    def __init__(self, **params: Any) -> None:
        """Take any of the stage's params as keywords."""
        super().__init__()
        specs = self._specs().values()
        self._set_defaults({s.name: s.default for s in specs if s.default is not None})
        self.setParams(**params)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__doc__:  # so that help() lists the params
            lines = [_in_numpydoc(spec) for spec in cls._specs().values()]
            text, *examples = inspect.cleandoc(cls.__doc__).partition("\n\nExamples\n")
            cls.__doc__ = "\n".join([text, "", "Parameters", "-" * 10, *lines]) + "".join(examples)

    @classmethod
    def _specs(cls) -> dict[str, ParamSpec[Any]]:
        members = (member for base in reversed(cls.__mro__) for member in vars(base).values())
        converters = (member.typeConverter for member in members if isinstance(member, Param))
        return {spec.name: spec for spec in converters if isinstance(spec, ParamSpec)}

    def setParams(self: S, **params: Any) -> S:
        """Set params by keyword. None clears one."""
        for name, value in params.items():
            if not isinstance(getattr(self, name, None), Param):
                known = listing((p.name for p in self.params), most=40)
                raise InputError(f"{type(self).__name__} has no param {name!r}. It has {known}.")
            if value is None:
                self.clear(self.getParam(name))
            else:
                self.set(self.getParam(name), value)
        return self

    def _value(self, name: str) -> Any:
        return self.getOrDefault(name) if self.hasParam(name) and self.isDefined(name) else None

    def _values(self) -> dict[str, Any]:
        return {p.name: value for p, value in self.extractParamMap().items()}


class Labelled(Stage):
    labelCol, getLabelCol, setLabelCol = param(PARAMS["labelCol"])
    weightCol, getWeightCol, setWeightCol = param(PARAMS["weightCol"])

    def _targets(self) -> Targets:
        return Targets(*map(self._value, ("labelCol", "weightCol", "classes", "groupCol")))

    def _targets_in(self, dataset: DataFrame) -> Targets:
        """With the further columns that this stage's decisions need."""
        return self._targets()


class Predicting(Labelled):
    classes, getClasses, setClasses = param(PARAMS["classes"])
    costMatrix, getCostMatrix, setCostMatrix = param(PARAMS["costMatrix"])
    predictionSetCol, getPredictionSetCol, setPredictionSetCol = param(PARAMS["predictionSetCol"])
    predictionCol, getPredictionCol, setPredictionCol = param(PARAMS["predictionCol"])
