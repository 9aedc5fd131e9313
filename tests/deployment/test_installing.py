"""The package as users get it, in a Python of its own and away from the checkout."""

import sys
import venv
from zipfile import ZipFile

import pytest

from spark_credal import __version__
from tests.deployment.executors import ROOT
from tests.deployment.programs import check_outputs, run, three_commands

pytestmark = pytest.mark.deployment


def test_the_wheel_holds_the_package_its_types_and_its_template(wheel):
    names = {name for name in ZipFile(wheel).namelist() if ".dist-info/" not in name}
    modules = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("spark_credal/**/*.py")}
    assert names == modules | {"spark_credal/py.typed", "spark_credal/experiment/report.html.j2"}


def test_an_install_runs_the_three_commands(wheel, data, garden, garden_model, tmp_path):
    venv.create(tmp_path / "user", symlinks=True, with_pip=True)
    programs, wanted = tmp_path / "user/bin", f"spark-credal[local] @ {wheel.as_uri()}"
    run(programs / "pip", "install", "--no-compile", wanted, cwd=tmp_path)
    for words in three_commands(data):
        ours = ("SPARK_HOME", "PYSPARK_PYTHON", "VIRTUAL_ENV")
        run(programs / "spark-credal", *words, cwd=tmp_path, without=ours)
    check_outputs(tmp_path, garden, garden_model)


def test_an_install_from_git_is_as_whole_as_the_wheel(tmp_path):
    install = ("install", "--no-deps", "--no-compile", "--target", tmp_path)
    run(sys.executable, "-m", "pip", *install, f"git+{ROOT.as_uri()}", cwd=tmp_path)
    found = {p.relative_to(tmp_path) for p in tmp_path.glob("spark_credal/**/*") if p.is_file()}
    committed = run("git", "ls-tree", "-r", "--name-only", "HEAD", "spark_credal", cwd=ROOT)
    assert {path.as_posix() for path in found} == set(committed.splitlines())
    printed = run(tmp_path / "bin/spark-credal", "--version", cwd=tmp_path, PYTHONPATH=tmp_path)
    assert printed.strip() == __version__
