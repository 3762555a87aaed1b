import json
import os
import subprocess
from pathlib import Path

import jsonschema
import pytest
from harness import ERNE, PATIENCE, ROOT, counter, file_sink, file_source, job

PLUGINS = json.loads(subprocess.check_output([ERNE, "list", "--json"]))
DOUBLING = 'Sql { query = "select id * 2 as twice from dual where id > ${least:0}" }'


def test_preview_shows_each_step_and_touches_no_sink(work):
    _, port = work.listen(listening=False)
    sinks = file_sink(options="data_save_mode = DROP_DATA") + f'\nSocket {{ host = "127.0.0.1", port = {port} }}'
    work.write("out/kept", "x")
    text = job(counter(10**9), sinks, DOUBLING)
    steps = json.loads(work.run(text, "-n", "2", "--json", command="preview").stdout)
    assert [step["rows"] for step in steps] == [[{"id": 1}, {"id": 2}], [{"twice": 2}, {"twice": 4}]]
    assert "twice" in work.run(text, command="preview").stdout
    assert list((work.path / "out").iterdir()) == [work.path / "out/kept"]


@pytest.mark.parametrize("plugin", [p for p in PLUGINS if p["role"] in ("source", "sink")], ids=lambda p: p["name"])
def test_a_starter_job_has_no_mistake_of_its_own(work, plugin):
    work.erne("init", "job.conf", f"--{plugin['role']}", plugin["name"])
    assert plugin["name"] in (work.path / "job.conf").read_text()
    if (plugin["role"], plugin["name"]) not in (("source", "LocalFile"), ("source", "S3File")):
        work.erne("check", "-c", "job.conf", "-i", "ACCESS_KEY=a,SECRET_KEY=b")


def test_a_starter_job_for_a_file_runs_and_replaces_nothing(work):
    work.write("my orders.csv", "id;city\n1;Oslo\n")
    work.erne("init", "job.conf", "--from", "my orders.csv")
    assert "INSERT : 1, Oslo" in work.erne("run", "-c", "job.conf", "--strict").stdout
    assert "exists" in work.erne("init", "job.conf", status=2).stderr


@pytest.mark.parametrize(
    ("test", "status", "words"),
    [
        ("given = [{ id = 1 }, { id = 2 }], expect = [{ twice = 2 }, { twice = 4 }]", 0, "1 passed"),
        ("given = [{ id = 1 }, { id = 2 }], expect = [{ twice = 4 }], variables { least = 1 }", 0, "1 passed"),
        ("given = [{ id = 1 }, { id = 2 }], expect = [{ twice = 4 }, { twice = 2 }], any_order = true", 0, "1 passed"),
        ("given = [{ id = 1 }, { id = 2 }], expect = [{}, { twice = 2 }], any_order = true", 0, "1 passed"),
        ("given = [{ id = 1 }], expect = [{ twice = 3 }]", 1, '- {"twice":3}\n    + {"twice":2}'),
        ("given = [{ id = 1 }], expect = []", 1, '+ {"twice":2}'),
        ("given = [{ id = 2000000000 }], fails = too large", 0, "1 passed"),
        ("given = [{ id = 1 }], fails = overflow", 1, "did not fail"),
        ("given = [{ di = 1 }], expect = []", 2, "no column `di`"),
    ],
)
def test_a_job_is_tested_with_given_rows(work, test, status, words):
    work.write("jobs/job.conf", job(file_source("id = int", path="nowhere"), file_sink(), DOUBLING))
    work.write("jobs/test.conf", f"job = job.conf\ntests = [{{ {test} }}]")
    done = work.erne("test", "jobs/test.conf", status=status)
    assert words in done.stdout + done.stderr and not (work.path / "out").exists()


SHELLS = {
    "bash": "source <(erne completion bash); COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _erne\n"
    'printf "%s\\n" "${COMPREPLY[@]}"',
    "fish": "erne completion fish | source; complete --do-complete $argv[2]",
    # Completion runs only in zsh's line editor, so this types into a second shell.
    "zsh": """zmodload zsh/zpty; zpty shell zsh -f -i
        zpty -w shell 'autoload compinit; compinit -u -D; source <(erne completion zsh)'
        zpty -w shell 'show() { print -r -- "FOUND""=${${(z)BUFFER}[-1]}=END"; }; zle -N show; bindkey "^T" show'
        zpty -w -n shell "$1"$'\\t\\C-t'; zpty -r shell found '*FOUND=*=END*'; print -r -- ${${found##*FOUND=}%%=END*}""",
}


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize(
    ("typed", "word"), [("erne prev", "preview"), ("erne run --sta", "--state"), ("erne init --sink Mani", "Manifest")]
)
def test_completion_in_a_real_shell(work, shell, typed, word):
    servers = os.environ["ERNE_SERVERS"]
    env = {"PATH": f"{ERNE.parent}:{os.environ['PATH']}:{servers}", "HOME": str(work.path), "TERM": "dumb"}
    arguments = [shell, "-c", SHELLS[shell], shell, typed]
    printed = subprocess.check_output(arguments, env=env, cwd=work.path, text=True, timeout=PATIENCE)
    assert [line.split("\t")[0] for line in printed.splitlines()] == [word]


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(Path(ROOT / "docs/reference/job.schema.json").read_text())
    jsonschema.validators.validator_for(schema).check_schema(schema)
    return jsonschema.validators.validator_for(schema)(schema)


@pytest.mark.parametrize(
    ("sink", "is_valid"),
    [
        ({"plugin_name": "LocalFile", "path": "out", "file_format_type": "json", "batch_size": 10}, True),
        ({"plugin_name": "localfile", "path": "out", "file_format_type": "JSON", "batch_size": "10"}, True),
        ({"plugin_name": "LocalFile", "file_format_type": "json"}, False),
        ({"plugin_name": "LocalFile", "path": "out", "file_format_type": "jsno"}, False),
        ({"plugin_name": "LocalFile", "path": "out", "bacth_size": 10}, False),
        ({"plugin_name": "LocalFlie", "path": "out"}, False),
    ],
)
def test_the_json_schema_agrees_with_check(work, validator, sink, is_valid):
    text = {
        "env": {"job.mode": "BATCH"},
        "source": [{"plugin_name": "FakeSource", "schema": {"fields": {"id": "int"}}}],
        "transform": [{"plugin_name": "Sql", "query": "select id from dual"}],
        "sink": [sink],
    }
    work.write("job.json", json.dumps(text))
    work.erne("check", "-c", "job.json", status=0 if is_valid else 2)
    assert validator.is_valid(text) == is_valid
