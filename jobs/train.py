"""``spark-submit jobs/train.py ...`` is ``spark-credal train ...``."""

import sys

from spark_credal.cli import main

# Some platforms count any SystemExit as a failure, even with status 0.
if __name__ == "__main__" and (status := main(["train", *sys.argv[1:]])):
    sys.exit(status)
