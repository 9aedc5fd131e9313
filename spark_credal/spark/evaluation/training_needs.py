"""Whether an executor can train as the driver would."""

import logging
from collections.abc import Iterable
from importlib import import_module

logger = logging.getLogger("spark_credal")


def _version(module: str) -> str | None:
    try:
        return str(getattr(import_module(module), "__version__", ""))
    except (ImportError, OSError):  # the latter if it lacks a native library, such as OpenMP's
        return None


class TrainingNeeds:
    """The modules that some learners train with, in the versions that the driver has."""

    def __init__(self, modules: Iterable[str]) -> None:
        self._versions = {module: _version(module) for module in sorted(set(modules))}
        self._reported = False

    def unmet(self) -> str | None:
        """What this process lacks. Another version will not do, since it may learn otherwise."""
        for module, wanted in self._versions.items():
            if (found := _version(module)) is None:
                return f"cannot import {module}"
            if found != wanted:
                return f"have {module} {found}, and the driver has {wanted or 'none'}"
        return None

    def report(self, unmet: str) -> None:
        """Only once, though a study runs many jobs."""
        if not self._reported:
            logger.warning("Training on the driver, because executors %s.", unmet)
        self._reported = True
