"""Converters for the values of params. Each returns a plain JSON value or raises TypeError."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from spark_credal.core.data.labels import listing


@dataclass(frozen=True)
class OneOf:
    choices: tuple[str, ...]

    def __call__(self, value: Any) -> str:
        if value not in self.choices:
            raise TypeError(f"{value!r} is not one of {listing(self.choices)}")
        return str(value)


@dataclass(frozen=True)
class Number:
    """A finite number in a range, with or without its ends."""

    low: float = 0
    high: float = math.inf
    closed: bool = True

    def __call__(self, value: Any) -> float:
        amount = float(value) if _is_number(value) else math.nan
        inside = self.low < amount < self.high or (self.closed and amount in (self.low, self.high))
        if not (inside and math.isfinite(amount)):
            raise TypeError(f"{value!r} is not {self._in_words()}")
        return amount

    def _in_words(self) -> str:
        if self.high == math.inf:
            return f"{self.low} or more" if self.closed else f"above {self.low}"
        return ("from {} to {}" if self.closed else "between {} and {}").format(self.low, self.high)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def whole_number(value: Any) -> int:
    if not (_is_number(value) and float(value).is_integer()):
        raise TypeError(f"{value!r} is not a whole number")
    return int(value)


@dataclass(frozen=True)
class WholeNumber:
    least: int

    def __call__(self, value: Any) -> int:
        Number(self.least)(value)
        return whole_number(value)


def boolean(value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{value!r} is not True or False")
    return bool(value)


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{value!r} is not text")
    return str(value)


def plain_list(values: Any) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"{values!r} is not a list")
    return [value.item() if isinstance(value, np.generic) else value for value in values]


def names(values: Any) -> list[str]:
    return [text(name) for name in plain_list(values)]
