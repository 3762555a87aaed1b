"""Other people's Spark applications."""

import os
import re

import pytest

from campaign import clusters

LISTENER = "io.openlineage.spark.agent.OpenLineageSparkListener"
# Stands in for spark-submit: it prints its arguments, and the last properties file.
ECHO = """#!/bin/sh
for word; do echo "$word"; [ "$last" = --properties-file ] && file=$word; last=$word; done
[ -z "$file" ] || cat "$file" >&2
"""


@pytest.fixture
def submit(work):
    work.write("spark/bin/spark-submit", ECHO).chmod(0o755)
    work.write("settings", "lineage: {gravitino: {address: 'http://127.0.0.1:9/base', token: pear4, namespace: shop}}")
    environment = os.environ | {"SPARK_HOME": str(work.path / "spark")}
    return lambda *words: work.erne("submit", "spark", "--settings", "settings", *words, env=environment)


def test_the_real_listener_reports_an_application(work, spark, receiver):
    work.write("settings", f"lineage: {{gravitino: {{address: '{receiver.url}', token: pear4, namespace: shop}}}}")
    work.write("in/a.csv", "1,a\n2,b\n")
    copy = f"INSERT OVERWRITE DIRECTORY '{work.path}/out' USING json SELECT _c0 AS id FROM csv.`{work.path}/in`"
    [jar] = clusters.listener_jars().glob("openlineage-spark*.jar")
    words = ["--master", "local", "--driver-class-path", jar, "--conf", "spark.openlineage.namespace=mine"]
    words += ["--conf", "spark.sql.catalogImplementation=in-memory"]
    words += ["--class", "org.apache.spark.sql.hive.thriftserver.SparkSQLCLIDriver", "spark-internal", "-e", copy]
    work.erne("submit", "spark", "--settings", "settings", "--lineage", *words, env=spark.environment)
    assert "".join(path.read_text() for path in work.path.glob("out/*.json")) == '{"id":"1"}\n{"id":"2"}\n'
    assert {(request.path, request.headers["Authorization"]) for request in receiver.requests} == {
        ("/api/lineage", "Bearer pear4")
    }
    assert {event["job"]["namespace"] for event in receiver.accepted()} == {"mine"}
    ends = [event for event in receiver.accepted() if event["eventType"] == "COMPLETE"]
    assert [f"{work.path}/in", f"{work.path}/out"] in [
        [own["name"] for own in event["inputs"] + event["outputs"]] for event in ends
    ]


def test_the_properties_come_before_the_application_and_the_token_is_on_no_command_line(submit):
    done = submit(
        "--lineage", "--name", "x", "-v", "app.jar", "--conf", "spark.openlineage.namespace=an-argument", "--lineage"
    )
    words = done.stdout.splitlines()
    assert words[:3] == ["--name", "x", "-v"] and words[-4:] == [
        "app.jar",
        "--conf",
        "spark.openlineage.namespace=an-argument",
        "--lineage",
    ]
    assert [word for word in words[:-4] if "=" in word] == [
        f"spark.extraListeners={LISTENER}",
        "spark.openlineage.columnLineage.datasetLineageEnabled=true",
        "spark.openlineage.namespace=shop",
        "spark.openlineage.transport.auth.type=api_key",
        "spark.openlineage.transport.endpoint=/base/api/lineage",
        "spark.openlineage.transport.type=http",
        "spark.openlineage.transport.url=http://127.0.0.1:9",
    ]
    assert "pear4" not in done.stdout and "spark.openlineage.transport.auth.apiKey pear4" in done.stderr
    assert re.search(
        re.search(r"spark.redaction.regex (.*)", done.stderr)[1], "spark.openlineage.transport.auth.apiKey"
    )
    assert "may show the token" in submit("--lineage", "-c", "spark.redaction.regex=pin", "app.jar").stderr


@pytest.mark.parametrize(
    ("words", "file"),
    [
        (["--conf", "spark.openlineage.namespace=mine"], "unread"),
        (["--conf=spark.openlineage.namespace=mine"], "unread"),
        (["-c", "spark.openlineage.namespace=mine"], "unread"),
        (["--properties-file", "own.conf"], "own.conf"),
        ([], "spark/conf/spark-defaults.conf"),
    ],
)
def test_a_key_of_the_user_stays(work, submit, words, file):
    work.write(file, "# spark.extraListeners x\r\n  spark.openlineage.namespace : mine\r\n")
    done = submit("--lineage", *words, "app.jar")
    assert "=shop" not in done.stdout and "mine" in done.stdout + done.stderr and LISTENER in done.stdout


def test_own_listeners_get_a_warning_and_an_own_server_no_token(submit):
    done = submit(
        "--lineage",
        "-c",
        "spark.extraListeners=Mine",
        "-c",
        "spark.openlineage.transport.url=http://127.0.0.1:8",
        "a.jar",
    )
    assert (
        LISTENER not in done.stdout
        and f"add {LISTENER} to it" in done.stderr
        and "pear4" not in done.stdout + done.stderr
    )


def test_nothing_is_added_without_opt_in_or_receiver(work, submit):
    assert submit("--name", "x", "app.jar").stdout == "--name\nx\napp.jar\n"
    work.write("settings", "lineage: {gravitino: {address: ''}}")
    done = submit("--lineage", "app.jar")
    assert done.stdout == "app.jar\n" and "there is no receiver" in done.stderr
