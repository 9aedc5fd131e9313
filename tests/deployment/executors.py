"""What a cluster's executors have."""

import os
import venv
from importlib.metadata import distributions, requires
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
_INSTALLED = ("numpy", "pandas", "pyarrow", "python-dateutil", "pytz", "six", "tzdata")


def bare_python(folder, *more):
    """A Python with NumPy, pandas, PyArrow and any ``more`` packages, linked from this one."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    for installed in (found for name in (*_INSTALLED, *more) for found in distributions(name=name)):
        for top in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(installed.locate_file(top))
    return folder / "bin/python"


def requirements(name):
    """An installed package and all that it needs."""
    needs = map(Requirement, requires(name) or ())
    direct = (need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""}))
    return {name}.union(*map(requirements, direct))


def environment(*without, **variables):
    """This process's variables, less the one through which a child could find the checkout."""
    kept = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", *without)}
    return kept | {name: str(value) for name, value in variables.items()}
