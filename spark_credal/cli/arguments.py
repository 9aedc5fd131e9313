"""Flags that several commands share."""

import json
from argparse import ArgumentParser, ArgumentTypeError
from contextlib import suppress
from typing import Any


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value


def _param(text: str) -> tuple[str, Any]:
    """The value is JSON where it can be. A list of names may also be written with commas."""
    name, value = _pair(text)
    if (name.endswith("Cols") or name == "classes") and not value.startswith("["):
        return name, value.split(",")
    if value.lower() in ("true", "false"):
        value = value.lower()
    with suppress(json.JSONDecodeError):
        return name, value if name.endswith(("Col", "By")) else json.loads(value)
    return name, value


def add_list(parser: ArgumentParser, flag: str, metavar: str, help: str, kind: Any = str) -> None:
    parser.add_argument(
        flag, nargs="+", action="extend", default=[], metavar=metavar, help=help, type=kind
    )


def add_data(parser: ArgumentParser, help: str = "") -> None:
    parser.add_argument(
        "data",
        metavar="DATA",
        help=f"CSV, Parquet, JSON Lines, ARFF, .xlsx, a folder of them, Delta, or table:NAME{help}",
    )
    add_list(parser, "--read-option", "KEY=VALUE", "options for Spark's reader", _pair)
    parser.add_argument(
        "--engine",
        choices=("auto", "local", "spark"),
        default="auto",
        help="where to run (default: in this process if the files are local and small, and no "
        "Spark is set up)",
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="replace what spark-credal wrote there before"
    )


def add_params(parser: ArgumentParser, help: str) -> None:
    add_list(parser, "--param", "NAME=VALUE", help, _param)


def add_learning(parser: ArgumentParser) -> None:
    add_list(parser, "--features", "COL", "the features (default: every column that can be one)")
    add_list(parser, "--drop", "COL", "columns to leave out of the features")
    add_params(parser, "any param of the classifier")
    parser.add_argument(
        "--feature-costs",
        metavar="FILE",
        help="a CSV file of feature, cost, group, discounted_cost",
    )
