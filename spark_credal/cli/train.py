"""Fit a classifier and save it."""

from argparse import ArgumentParser, Namespace
from functools import partial
from typing import Any

from spark_credal.cli import arguments
from spark_credal.cli.engine import run_on
from spark_credal.io.failures import NeedsSpark
from spark_credal.io.local.reading import read_local
from spark_credal.io.local.table import as_pandas
from spark_credal.io.local.writing import model_destination
from spark_credal.io.reading.costs import read_costs, read_feature_costs
from spark_credal.io.reading.problem import DataFile
from spark_credal.local.local_model import checked_params, fit_model
from spark_credal.local.methods import METHODS
from spark_credal.local.model import BaseModel
from spark_credal.local.params import params_of


def declare(parser: ArgumentParser) -> None:
    arguments.add_data(parser)
    parser.add_argument("--label", metavar="COL", required=True, help="the column to predict")
    parser.add_argument("--model", metavar="DIR", required=True, help="where to save the model")
    parser.add_argument(
        "--classifier", choices=METHODS, default="calibrated", help="default: %(default)s"
    )
    parser.add_argument(
        "--costs",
        metavar="FILE|PRESET",
        default="0/1",
        help="a CSV file of actual, predicted, cost, or a square table, in which a cost may name "
        "a column; or 0/1 (the default), I, II, III or IV",
    )
    arguments.add_learning(parser)


def run(args: Namespace) -> int:
    method = METHODS[args.classifier]
    given = {"labelCol": args.label, "costMatrix": read_costs(args.costs), **dict(args.param)}
    if args.feature_costs:
        given["featureCosts"] = read_feature_costs(args.feature_costs)
    params = checked_params(method, given)
    file = DataFile(
        args.data,
        args.label,
        args.features,
        args.drop,
        dict(args.read_option),
        time=params.get("timeCol"),
        text=params.get("textCols", []) if "textCols" in params_of(method.learner) else None,
    )
    ways = partial(_locally, args, file, params), partial(_on_spark, args, file, params)
    return run_on(args.engine, [args.data, args.model], *ways)


def _locally(args: Namespace, file: DataFile, params: dict[str, Any], max_bytes: int | None) -> int:
    destination = model_destination(args.model, args.overwrite)
    problem, settled = file.open_for(partial(read_local, max_bytes=max_bytes), params)
    if settled["featuresCols"] is None:
        raise NeedsSpark("featuresCol names a vector")
    print(problem.describe())
    model = fit_model(METHODS[args.classifier], params | settled, as_pandas(problem.frame))
    model._learnt["reading"] = problem.reading
    with destination.writing() as folder:
        model.save(folder)
    return _report(model, args.model)


def _on_spark(args: Namespace, file: DataFile, params: dict[str, Any]) -> int:
    from spark_credal.cli.session import spark_session
    from spark_credal.ml import persistence
    from spark_credal.ml.files import open_for
    from spark_credal.ml.registry import CLASSIFIERS

    estimator, spark = CLASSIFIERS[args.classifier](**params), spark_session(args.data)
    destination = persistence.model_destination(spark, args.model, args.overwrite)
    problem, settled = open_for(spark, estimator, file)
    print(problem.describe())
    model = estimator.setParams(**settled).fit(problem.frame)
    model._learnt["reading"] = problem.reading
    persistence.save_stage(spark, model, destination)
    return _report(model, args.model)


def _report(model: BaseModel, path: str) -> int:
    print(f"\n{model.summary}\n")
    print(f"Saved the model to {path}")
    return 0
