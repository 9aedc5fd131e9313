"""Print a pin at each lower bound of setup.cfg: of the package's needs and of the named extras."""

import re
import sys
from configparser import ConfigParser
from pathlib import Path

if __name__ == "__main__":
    config = ConfigParser()
    config.read(Path(__file__).parents[1] / "setup.cfg")
    lists = [config["options"]["install_requires"]]
    lists += [config["options.extras_require"][extra] for extra in sys.argv[1:]]
    bounds = re.findall(r"(?m)^([\w.-]+)[^;\n]*?>=\s*([\w.]+)", "\n".join(lists))
    print(*(f"{name}=={version}" for name, version in bounds), sep="\n")
