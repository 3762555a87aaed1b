import os
import re
import shlex
import shutil
import subprocess

import pytest
from harness import ERNE, ROOT, duckdb, wait_until
from systems import while_running

from campaign import playground
from campaign.servers import PASSWORD
from scripts import performance_chart, reference_pages

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(text, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, text in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL))
        if not text.startswith("./dev")
    ]


@pytest.fixture(autouse=True)
def examples(work):
    shutil.copytree(ROOT / "examples", work.path / "examples")


def test_the_example_prints_alerts_and_lands_files(work):
    alerts = re.findall(r"INSERT : \S+, (.*)", work.erne("run", "-c", "examples/alerts.conf").stdout)
    assert set(alerts) == {"db1, failover", "db2, failover", "db1, disk over 90%", "web1, busy for 5 minutes"}
    assert duckdb(f"SELECT count(*) AS n FROM '{work.path}/out/metrics/*/*.parquet'") == [{"n": 84}]


@pytest.mark.parametrize("text", blocks("hocon"))
def test_job_files(work, text):
    assert "kind=INSERT" in work.run(text, "--strict").stdout


@pytest.mark.parametrize("text", blocks("sh"))
def test_commands(work, serve, request, text):
    """`erne serve` stands for a server on any port, which the lines after it use."""
    server = None
    engine = re.search(r"--(?:engine )?(flink|spark)", text)
    environment = request.getfixturevalue(engine[1]).environment if engine else os.environ
    for line in text.splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if arguments[0] == "serve":
            server = serve(*[word for word in arguments[1:] if word != "&"])
        elif program == "curl":
            arguments = [word.replace("localhost:8080", server.url) for word in arguments]
            subprocess.run([program, "--fail", "--noproxy", "*", *arguments], cwd=work.path, check=True)
        else:
            assert program == "erne"
            done = work.erne(*arguments, env=environment | ({"ERNE_SERVER": server.url} if server else {}))
            assert "(no rows)" not in done.stdout or arguments[0] != "query"


@pytest.mark.parametrize("text", [block for block in blocks("json") if block.id.startswith(("alerts", "publishing"))])
def test_definitions(server, text):
    assert server.call("POST", "/rest/metadata/apply", text)["changes"]


@pytest.mark.parametrize("text", blocks("siddhi"))
def test_policies(work, text):
    work.write("policy", text)
    printed = work.erne(
        "policy", "run", "policy", "--events", "-", input="\n".join(re.findall("-- > (.*)", text))
    ).stdout
    assert printed and printed.splitlines() == re.findall("-- < (.*)", text)


@pytest.mark.parametrize("text", blocks("yaml"))
def test_settings(work, text):
    work.write("settings", text)
    work.erne("check", "-c", "examples/alerts.conf", "--settings", "settings", "-i", "TOKEN=example")


def test_the_reference_is_current():
    stored = {path.name: path.read_text() for path in reference_pages.DIRECTORY.iterdir()}
    assert stored == reference_pages.pages(ERNE), "run scripts/reference_pages.py"


def test_the_chart_is_current():
    assert performance_chart.CHART.read_text() == performance_chart.chart(), "run scripts/performance_chart.py"


def test_the_cleaning_example(work):
    assert "4 read = 2 written + 1 filtered + 1 rejected" in work.erne("run", "-c", "examples/cleaning/job.conf").stderr
    assert duckdb(f"SELECT sum(total)::TEXT AS n FROM '{work.path}/out/orders/*.parquet'") == [{"n": "1241.75"}]


@pytest.mark.parametrize("page", [*PAGES, *reference_pages.DIRECTORY.glob("*.md")], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", re.sub("(?s)```.*?```", "", page.read_text())):
        headings = re.findall(r"^#+ (.*)", (page.parent / path).read_text(errors="replace"), re.MULTILINE)
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_examples_for_real_systems(work, postgres, mysql, kafka):
    ports = f"POSTGRES_PORT={postgres.port},MYSQL_PORT={mysql.port},KAFKA_PORT={kafka.servers.split(':')[1]}"
    given = ["-i", f"{ports},PASSWORD={PASSWORD}", "--strict"]

    def start(name):
        return work.start((ROOT / f"examples/systems/{name}.conf").read_text(), *given)

    kafka.new_topic(3, "orders")
    target, source = playground.shop(postgres), playground.shop(mysql)
    work.erne("run", "-c", "examples/systems/publish.conf", *given)
    watcher = start("watch")
    assert "Chen, 1400.0" in watcher.stdout.readline() + watcher.stdout.readline()
    copier = start("replicate")
    assert "rowType" in copier.stdout.readline() and "Ada" in copier.stdout.readline()
    source.sql("ALTER TABLE orders ADD paid bool NOT NULL; UPDATE orders SET paid = true WHERE id = 2")
    wait_until(while_running(copier, lambda: "2\tChen\t1400.00\tt" in target.sql("TABLE replica.orders")))
    assert target.sql("SELECT paid FROM replica.orders ORDER BY id") == ["f", "t", "f"]
