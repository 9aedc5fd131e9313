import os
import time

import pyarrow as pa

from spark_credal.spark.frames import frame_of_batch


def test_the_worker_that_makes_a_frame_stays_for_reuse(spark):
    frame = frame_of_batch(spark, lambda: pa.record_batch([[os.getpid()]], ["pid"]), "pid LONG")
    [(worker,)] = frame.collect()
    time.sleep(1)
    os.kill(worker, 0)  # sends nothing, and fails if the process has gone
