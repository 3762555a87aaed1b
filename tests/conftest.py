import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from alerting import Alerting, stream
from engines import On
from harness import ERNE, Workspace
from receiver import Receiver
from web import Web

from campaign import broker, clusters, databases, receivers, servers
from campaign.erne_server import ErneServer
from campaign.hadoop import daemons

SHARED = Path(__file__).resolve().parents[2] / "shared"
RACES = ERNE.parents[1] / "races" / os.environ.get("PYTEST_XDIST_WORKER", "")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run the long campaigns")


def pytest_configure(config):
    if config.getoption("--full"):
        os.environ["ERNE_FULL"] = "1"
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    for name in [name for name in os.environ if name.startswith("OPENLINEAGE_")] + [
        "ERNE_SETTINGS",
        "ERNE_PLUGIN_PATH",
        "ERNE_SERVER",
        "ERNE_TOKEN",
        "FLINK_HOME",
        "FLINK_CONF_DIR",
        "SPARK_CONF_DIR",
        "ERNE_READ_TOKEN",
    ]:
        os.environ.pop(name, None)
    os.environ["ERNE"] = str(ERNE)
    suppressions = Path(__file__).with_name("uninstrumented.txt")
    os.environ["TSAN_OPTIONS"] = (
        f"log_path='{RACES}/new' suppressions='{suppressions}' exitcode=0 report_thread_leaks=0"
    )
    os.environ["ERNE_SHARED"] = str(SHARED)
    if os.environ.get("CI") and not SHARED.is_dir():
        raise pytest.UsageError("CI needs ../shared beside the checkout")


@pytest.fixture(autouse=True)
def no_races():
    """ThreadSanitizer's reports are read from files, since many processes are killed before they could fail."""
    yield
    reports = [path.rename(path.with_stem("seen")).read_text() for path in RACES.glob("new.*")]
    assert not reports, reports[0]


@pytest.fixture
def full(request):
    return request.config.getoption("--full")


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs ../shared")
    return SHARED


@pytest.fixture
def reference_feed(shared, tmp_path_factory):
    feed = tmp_path_factory.getbasetemp() / "reference.jsonl"
    if not feed.exists():
        with feed.open("w") as file:
            subprocess.run([sys.executable, shared / "bench/metrics.py"], stdout=file, check=True)
    return feed


@pytest.fixture
def work(tmp_path):
    workspace = Workspace(tmp_path)
    yield workspace
    workspace.close()


@pytest.fixture(scope="session")
def minio():
    with servers.minio() as server:
        yield server


@pytest.fixture
def bucket(minio):
    return minio.new_bucket()


@pytest.fixture(scope="session")
def postgres():
    with databases.postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mysql():
    with databases.mysql() as server:
        yield server


@pytest.fixture
def database(postgres):
    yield postgres.new_database()
    postgres.sql("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE NOT active")


@pytest.fixture(params=["postgres", "mysql"])
def db(request):
    is_postgres = request.param == "postgres"
    return request.getfixturevalue("database") if is_postgres else request.getfixturevalue("mysql").new_database()


@pytest.fixture(scope="session")
def kafka():
    with broker.kafka() as server:
        yield server


# An idle cluster takes a third of a core, so none outlives the module that uses it.
@pytest.fixture(scope="module")
def flink_cluster():
    with clusters.flink() as cluster:
        yield cluster


@pytest.fixture
def flink(flink_cluster):
    yield flink_cluster
    for job in flink_cluster.jobs("RUNNING", "RESTARTING"):
        flink_cluster.ask(f"/jobs/{job}", method="PATCH")
    for worker in flink_cluster.workers:
        if not worker.running or worker.running.poll() is not None:
            worker.start()


@pytest.fixture(scope="module")
def spark():
    with clusters.spark() as cluster:
        yield cluster


@pytest.fixture(params=["flink", "spark"])
def engine(request):
    return On(request.param, request.getfixturevalue(request.param))


@pytest.fixture(scope="module")
def hadoop():
    with daemons() as cluster:
        yield cluster


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


@pytest.fixture
def web():
    with closing(Web()) as server:
        yield server


@pytest.fixture
def serve(work):
    """Starts servers in the workspace."""
    started = []

    def start(*arguments, settings=None, **environment):
        if settings:
            arguments += ("--settings", work.write(f"settings-{len(started)}.yaml", json.dumps(settings)).name)
        started.append(ErneServer(work.path, arguments, environment))
        return started[-1].start()

    yield start
    for own in started:
        own.kill()


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture(params=["RocksDB", "PostgreSQL"])
def backend(request):
    """The settings under `store`."""
    if request.param == "RocksDB":
        return {}
    return {"url": request.getfixturevalue("database").url, "username": "erne", "password": servers.PASSWORD}


@pytest.fixture
def store(serve, backend):
    return serve(settings={"store": backend})


@pytest.fixture
def alerting(server):
    """With the stream `metrics`."""
    return Alerting(server).put("streams", stream())


@pytest.fixture
def mailpit():
    with receivers.mailpit() as own:
        yield own
