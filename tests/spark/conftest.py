"""One SparkSession on loopback for all tests, which also serves Spark Connect."""

import socket

import pytest
from spark.helpers import require_spark, started


@pytest.fixture(scope="session")
def connect_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="session")
def spark(connect_port, tmp_path_factory):
    require_spark()
    server = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(connect_port),
    }
    with started("local[2,2]", tmp_path_factory.mktemp("spark"), server) as session:
        yield session


@pytest.fixture(scope="session")
def rs():
    """The module under test, which cannot be imported without PySpark."""
    require_spark()
    import rankgauge.spark

    return rankgauge.spark
