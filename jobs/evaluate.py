"""``spark-submit jobs/evaluate.py ...`` is ``spark-credal evaluate ...``."""

import sys

from spark_credal.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
