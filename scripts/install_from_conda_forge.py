"""Install a package of conda-forge: install_from_conda_forge.py FOLDER SPEC."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def install_package(folder: Path, spec: str) -> None:
    cache = folder.parent / "cache"
    packages = await solve(
        ["conda-forge"], [spec], Gateway(cache_dir=cache), virtual_packages=VirtualPackage.detect()
    )
    await install(packages, folder, cache_dir=cache, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install_package(Path(sys.argv[1]), sys.argv[2]))
    os._exit(0)  # rattler's threads can crash an ordinary shutdown
