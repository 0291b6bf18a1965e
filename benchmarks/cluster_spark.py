"""Word count with PySpark's RDDs, for cluster.py. Prints the seconds and the number of words."""

import os
import sys
import time
from operator import add

from pyspark import SparkConf, SparkContext


def main(path: str, cores: str) -> None:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
    }
    with SparkContext(
        f"local[{cores}]", "count", conf=SparkConf().setAll([*settings.items()])
    ) as sc:

        def count(lines):
            words = lines.flatMap(lambda line: line.lower().split())
            return words.map(lambda word: (word, 1)).reduceByKey(add).collect()

        count(sc.textFile(__file__, int(cores)))  # which starts its Python workers
        started = time.perf_counter()
        counts = count(sc.textFile(path, 2 * int(cores)))
        print(time.perf_counter() - started, sum(number for _, number in counts))


if __name__ == "__main__":
    main(*sys.argv[1:])
