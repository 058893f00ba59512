"""Fixtures that start a server or Spark. Test modules here and above load them as a plugin."""

import os
import shutil
import sys
import threading
import time
from contextlib import ExitStack

import httpx
import pytest

import sentcnn
from sentcnn.server import Access, create_app, listen, url_of
from sentcnn.server.running import configure


@pytest.fixture(scope="session")
def program():
    """program("java") gives its path. Without it a test is skipped, or in CI fails."""

    def find(*names):
        for path in filter(None, map(shutil.which, names)):
            return path
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        return stop(f"{names[0]} is not installed")

    return find


@pytest.fixture
def serve():
    """serve(model) starts a server on a thread and gives a client for it."""

    def start(model, min_confidence=0.0, **access):
        listener = stack.enter_context(listen("127.0.0.1", 0, Access(**access)))
        server = configure(create_app(model, min_confidence, Access(**access)))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        while thread.is_alive() and not server.started:
            time.sleep(0.002)
        client = httpx.Client(base_url=url_of(listener), timeout=120, trust_env=False, verify=False)
        return stack.enter_context(client)

    with ExitStack() as stack:
        yield start


@pytest.fixture(scope="session")
def spark(program, tmp_path_factory):
    """A cluster of two executor processes, on loopback."""
    program(f"{home}/bin/java" if (home := os.environ.get("JAVA_HOME")) else "java")
    from pyspark.sql import SparkSession

    quick = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"  # for JVMs that live under a minute
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": quick,
        "spark.executor.extraJavaOptions": quick,
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        builder = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings)
        session = builder.getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def numbered_model(example):
    """Its labels are the integers 0 and 1; 1 is shipping."""
    texts, labels = example("train")
    numbers = [int(label == "shipping") for label in labels]
    return sentcnn.train(texts, numbers, vectors="none", dimensions=16, filters=16, threads=1)


@pytest.fixture(scope="session")
def tagging_model(example):
    """A multi-label model: a message's team, and whether it is a question."""
    texts, labels = example("train")
    tags = [
        [label, *["question"] * ("?" in text)] for text, label in zip(texts, labels, strict=True)
    ]
    return sentcnn.train(texts, tags, vectors="none", dimensions=32, filters=32, threads=1)
