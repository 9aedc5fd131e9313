"""What a worker process does in cross-validation. It stands apart so as to import no PySpark."""

from collections.abc import Iterable

from spark_credal.core.errors import InputError
from spark_credal.core.evaluation.validation import LocalValidation, Record

Outcome = list[Record] | InputError


def run_units(validation: LocalValidation, units: Iterable[tuple[int, int]]) -> Outcome:
    """The records of each (repeat, fold). An error is returned, so that other data sets finish."""
    try:
        return [record for repeat, fold in units for record in validation.run(repeat, fold)]
    except InputError as error:
        return error


def gathered(outcomes: Iterable[tuple[int, Outcome]], n_datasets: int) -> list[Outcome]:
    """From the outcomes of parts, each data set's records or else its first error."""
    found: list[Outcome] = [[] for _ in range(n_datasets)]
    for i, outcome in outcomes:
        if isinstance(records := found[i], list):
            found[i] = records + outcome if isinstance(outcome, list) else outcome
    return found
