"""The commands' peer: ``train DATA MODEL PEER`` or ``predict DATA MODEL OUTPUT``.

With ``-`` as the model, ``train`` only reads the rows and ``predict`` only copies them.
"""

import sys

from pyspark.ml import PipelineModel

from benchmarks import peers
from benchmarks.shapes import Table
from spark_credal.cli.session import spark_session

if __name__ == "__main__":
    command, path, model, last = sys.argv[1:]
    read = spark_session().read
    is_csv = path.endswith(".csv")
    data = read.csv(path, header=True, inferSchema=model != "-") if is_csv else read.parquet(path)
    if model == "-":
        data.write.format("noop" if command == "train" else "parquet").mode("overwrite").save(last)
    elif command == "train":
        # Every feature is text.
        table = Table(path, data.drop("label").columns, [], None)
        getattr(peers, last)(table).fit(data).write().overwrite().save(model)
    else:
        scored = PipelineModel.load(model).transform(data)
        scored.select(*data.columns, "prediction").write.parquet(last)
