"""Other kinds of session, failing tasks, and what may be missing on either side."""

import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest
from spark.helpers import METRICS, assert_same, awkward, on_spark, require_spark
from support import ROOT, require

import rankgauge as rg

pytestmark = [pytest.mark.spark, pytest.mark.xdist_group("spark")]

WORKER_PYTHON = "spark.sql.execution.pyspark.python"


def python(*arguments, **variables):
    env = os.environ | {"PYTHONPATH": str(ROOT / "tests"), **variables}
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, env=env, timeout=600
    )
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


@pytest.fixture
def small(spark):
    return spark.sql("select 1 as user, array(1, 2) as prediction, array(2) as label").drop("user")


@contextmanager
def workers_with(spark, folder, files):
    """Give the executors a Python that finds these files first."""
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    program = folder / "python"
    program.write_text(
        f'#!/bin/sh\nPYTHONPATH="{folder}:$PYTHONPATH" exec "{sys.executable}" "$@"\n'
    )
    program.chmod(0o755)
    before = spark.conf.get(WORKER_PYTHON, None)
    spark.conf.set(WORKER_PYTHON, str(program))
    try:
        yield program
    finally:
        spark.conf.set(WORKER_PYTHON, before or sys.executable)


def test_spark_connect(spark, connect_port, tmp_path):
    from importlib.util import find_spec

    require(find_spec("grpc"), "needs pyspark[connect]: make test-all")
    said = python("-m", "spark.tour", f"sc://127.0.0.1:{connect_port}", tmp_path)
    assert "toured pyspark.sql.connect" in said


def test_a_cluster_of_two_executors(tmp_path):
    require_spark()
    from pyspark.find_spark_home import _find_spark_home

    # The workers write their logs under SPARK_HOME, so they get one of their own.
    home = tmp_path / "home"
    home.mkdir()
    for part in "bin", "jars", "python":
        (home / part).symlink_to(os.path.join(_find_spark_home(), part))
    variables = {"SPARK_HOME": str(home), "SPARK_SCALA_VERSION": "2.13"}
    said = python("-m", "spark.tour", "local-cluster[2,1,1024]", tmp_path, **variables)
    assert "toured 2 executors" in said


def test_a_task_that_fails_once_counts_nothing_twice(spark, rs, tmp_path):
    marker = tmp_path / "failed"

    @rg.metric("flaky")
    def flaky(batch, k):
        if not marker.exists():
            marker.touch()
            raise OSError("the disk went away")
        return batch.hits.sum()

    data, metrics = awkward(2), [*METRICS, "entropy@3", flaky]
    rankings, truth = (on_spark(spark, data[name]) for name in ("rankings", "truth"))
    ours = rs.evaluate(rankings, truth=truth, metrics=metrics)
    assert marker.exists()
    assert_same(ours, rg.evaluate(data["rankings"], truth=data["truth"], metrics=metrics))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"sitecustomize.py": "import sys; sys.modules['rankgauge'] = None"},
            'The executors cannot import "rankgauge"',
        ),
        (
            {"rankgauge/__init__.py": "", "rankgauge/_version.py": "__version__ = '0.0.1'"},
            f"The executors have rankgauge 0.0.1, and the driver has {rg.__version__}",
        ),
    ],
)
def test_executors_without_this_package(spark, rs, small, tmp_path, files, message):
    with workers_with(spark, tmp_path, files), pytest.raises(rg.ConfigError) as caught:
        rs.evaluate(small, truth=small)
    assert message in str(caught.value)
    assert f'"rankgauge[spark]=={rg.__version__}"' in str(caught.value)
    assert caught.value.__cause__ is not None


def test_executors_without_the_python(spark, rs, small, tmp_path):
    with workers_with(spark, tmp_path, {}) as program:
        program.unlink()
        with pytest.raises(rg.ConfigError, match=r"cannot start Python .* PYSPARK_PYTHON"):
            rs.evaluate(small, truth=small)


def test_a_metric_from_a_module_that_executors_lack(rs, small, tmp_path, monkeypatch):
    (tmp_path / "own_metrics.py").write_text("def one(batch, k): return batch.hits.sum()")
    monkeypatch.syspath_prepend(tmp_path)
    mine = rg.metric("mine")(__import__("own_metrics").one)
    with pytest.raises(rg.ConfigError, match=r'cannot import "own_metrics".*addArtifacts'):
        rs.evaluate(small, truth=small, metrics=mine)


def test_a_metric_that_cannot_be_pickled(rs, small):
    lock = threading.Lock()
    with pytest.raises(rg.ConfigError, match="cannot be sent to the executors"):
        rs.evaluate(small, truth=small, metrics=rg.metric("mine")(lambda batch, k: lock))


@pytest.mark.parametrize("missing", ["pyspark", "pyarrow"])
def test_without_the_extra(missing):
    said = python(
        "-c",
        f"import sys; sys.modules['{missing}'] = None; import rankgauge\n"
        "try: import rankgauge.spark\n"
        "except ImportError as error: print(isinstance(error, rankgauge.ConfigError), error)",
    )
    assert said.startswith('True rankgauge.spark needs the "spark" extra: pip install')


def test_the_package_alone_does_not_import_pyspark():
    assert python("-c", "import rankgauge, sys; print('pyspark' in sys.modules)") == "False\n"


def test_the_manual(spark):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "spark.md").read_text(), re.S)
    assert blocks
    exec("\n".join(blocks), {"__name__": "manual"})
