import shutil
import sys

import pytest

from tests.deployment.executors import ROOT
from tests.deployment.programs import run
from tests.support import flowers


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """Built from a copy, so that nothing left by an earlier build gets in."""
    folder = tmp_path_factory.mktemp("wheel")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / "source" / name)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "./source", cwd=folder)
    [built] = folder.glob("*.whl")
    return built


@pytest.fixture
def data(tmp_path):
    flowers().to_csv(tmp_path / "flowers.csv", index=False)
    return tmp_path / "flowers.csv"
