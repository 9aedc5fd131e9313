"""The params of a fitted model: a change takes effect, or it is refused."""

from typing import Any, TypeVar

from pyspark.ml import Model

from spark_credal.core.errors import InputError
from spark_credal.ml.persistence import Persistent

M = TypeVar("M", bound="FittedModel")


class FittedModel(Persistent, Model):
    # Once it holds _learnt, every way of setting a param passes through _change.

    def _change(self, name: str, value: Any) -> None:
        """Make the value that a param is about to get take effect, or refuse it."""
        if not self._specs()[name].after_fit and value != self._value(name):
            raise InputError(
                f"{name} cannot be changed on a fitted model, where it would have no effect. Set "
                "it on the estimator, and fit again."
            )

    def _before_setting(self, name: str, value: Any) -> None:
        if self._learnt:
            self._change(name, value)
