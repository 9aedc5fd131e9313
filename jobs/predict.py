"""``spark-submit jobs/predict.py ...`` is ``spark-credal predict ...``."""

import sys

from spark_credal.cli import main

# Some platforms count any SystemExit as a failure, even with status 0.
if __name__ == "__main__" and (status := main(["predict", *sys.argv[1:]])):
    sys.exit(status)
