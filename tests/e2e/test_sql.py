import base64
import json
import os
import random
import subprocess
from datetime import datetime, timedelta

import pytest
from harness import ERNE, duckdb, file_sink, file_source, job

FUNCTIONS = json.loads(subprocess.check_output([ERNE, "describe", "functions", "--json"]))


def sql(query, options=""):
    return f"Sql {{ query = {json.dumps(query, ensure_ascii=False)}\n{options} }}"


def run_query(work, query, fields="id = int", rows=({"id": 1},), **options):
    work.write_rows("in/rows.json", rows)
    return work.run(job(file_source(fields), file_sink(), sql(query)), **options)


def select(work, *arguments, **options):
    run_query(work, *arguments, **options)
    return work.rows()


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function["names"][0])
def test_the_examples_of_a_function(work, function):
    good = {example["sql"]: example["result"] for example in function["examples"]}
    for text in [text for text, result in good.items() if result == "a bad row"]:
        assert "rows.json:1" in run_query(work, f"select {text} from dual", status=1).stderr, text
        del good[text]
    items = ", ".join(f"CAST(({text}) AS STRING) AS c{number}" for number, text in enumerate(good))
    [row] = select(work, f"select {items} from dual")
    assert dict(zip(good, ["null" if value is None else value for value in row.values()], strict=True)) == good


def test_every_function_of_the_reference_is_declared(shared):
    section = (shared / "reference/seatunnel-jobs.md").read_text().split("| Group | Every function")[1]
    groups = [line.split("|")[1:3] for line in section.splitlines() if line.startswith("| ")]
    listed = {
        word.strip("`. ").split("(")[0].split(" ")[0]
        for title, text in groups
        if title.strip() in ("String", "Numeric", "Date and time", "General", "Containers", "Vector")
        for word in text.split(",")
    }
    wanted = {word for word in listed if word.isupper() and word.replace("_", "").isalnum()} - {"EXPLODE"}
    assert len(wanted) > 100
    assert wanted - {name for function in FUNCTIONS for name in function["names"]} == set()


def test_items_are_named_as_written_and_mix_with_a_star(work):
    rows = [{"id": 1, "full name": "a"}]
    query = "SELECT id + 1, *, `full name` who, id > 0 AS positive FROM anything"
    assert select(work, query, 'id = int, "full name" = string', rows) == [
        {"id + 1": 2, "id": 1, "full name": "a", "who": "a", "positive": True}
    ]


def test_nested_fields_and_map_keys(work):
    fields = 'who { home { city = string }, tags = "map<string, int>" }'
    rows = [{"who": {"home": {"city": "Oslo"}, "tags": {"a": 1}}}, {"who": {"home": None, "tags": {}}}, {"who": None}]
    assert select(work, "select who.home.city as city, who.tags.a as a from dual", fields, rows) == [
        {"city": "Oslo", "a": 1},
        {"city": None, "a": None},
        {"city": None, "a": None},
    ]


@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ("n = 1", [1]),
        ("n != 1", [2, 3]),
        ("NOT n = 1", [2, 3]),
        ("n IS NULL OR n > 1", [2, 3]),
        ("n BETWEEN 1 AND 5", [1, 2]),
        ("n NOT BETWEEN 2 AND 5", [1]),
        ("n IN (5, 7)", [2]),
        ("n NOT IN (5, 7)", [1]),
        ("s LIKE 'a%b'", [1, 2]),
        ("s LIKE 'a.b'", [1]),
        ("s NOT LIKE 'a_b'", [2]),
        ("big > 9007199254740992", [1]),
    ],
)
def test_conditions(work, condition, ids):
    rows = [
        {"id": 1, "n": 1, "s": "a.b", "big": 9007199254740993},
        {"id": 2, "n": 5, "s": "axyb", "big": 9007199254740992},
        {"id": 3},
    ]
    run_query(work, f"select id from dual where {condition}", "id = int, n = int, s = string, big = bigint", rows)
    assert work.ids() == ids


def test_a_branch_that_is_not_taken_cannot_fail(work):
    query = "select CASE WHEN n = 0 THEN -1 ELSE 10 / n END AS q from dual where s = 'n/a' or CAST(s AS INT) > 0"
    rows = [{"n": 0, "s": "n/a"}, {"n": 5, "s": "3"}]
    assert select(work, query, "n = int, s = string", rows) == [{"q": -1}, {"q": 2}]


@pytest.mark.parametrize(
    ("views", "expected"),
    [
        ("LATERAL VIEW EXPLODE(a) AS x", [(1, 1), (1, 2)]),
        ("LATERAL VIEW OUTER EXPLODE(a) AS x", [(1, 1), (1, None), (1, 2), (2, None), (3, None)]),
        ("LATERAL VIEW EXPLODE(a) AS y LATERAL VIEW EXPLODE(SPLIT('p;q', ';')) AS x", [(1, "p"), (1, "q")] * 2),
    ],
)
def test_explode(work, views, expected):
    rows = [{"id": 1, "a": [1, None, 2]}, {"id": 2, "a": []}, {"id": 3}]
    found = select(work, f"select * from dual {views}", "id = int, a = array<int>", rows)
    assert [(row["id"], row["x"]) for row in found] == expected


def test_decimals_stay_exact(work):
    rows = [{"a": "12345678901234567890.12", "b": "0.01"}]
    run_query(work, "select a + b AS s, a * b AS p from dual", 'a = "decimal(22,2)", b = "decimal(3,2)"', rows)
    assert work.text() == '{"s":12345678901234567890.13,"p":123456789012345678.9012}\n'


def test_des_agrees_with_openssl(work):
    command = ["openssl", "enc", "-des-cbc", "-provider", "legacy", "-provider", "default"]
    command += ["-K", b"password".hex(), "-iv", b"12345678".hex()]
    expected = base64.b64encode(subprocess.check_output(command, input="grüße aus Köln".encode())).decode()
    assert select(work, "select DES_ENCRYPT('password!', 'grüße aus Köln') AS c from dual") == [{"c": expected}]


def test_the_zone_of_the_machine_changes_nothing(work):
    query = "select FROM_UNIXTIME(0, 'yyyy-MM-dd HH') AS a, CAST(CAST(0 AS BIGINT) AS TIMESTAMP) AS b from dual"
    assert select(work, query, env={**os.environ, "TZ": "Asia/Tokyo"}) == [
        {"a": "1970-01-01 00", "b": "1970-01-01T00:00:00"}
    ]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("select nmae from dual", "did you mean `name`"),
        ("select uper(name) from dual", "did you mean `UPPER`"),
        ("select upper(name, 1) from dual", "UPPER"),
        ("select name - 1 from dual", "string"),
        ("select name.* from dual", "only the table"),
        ("select count(*) from dual", "Policy"),
        ("select name from dual group by name", "GROUP BY"),
        ("select distinct name from dual", "DISTINCT"),
        ("select name from a join b", "JOIN"),
        ("select name, name from dual", "two columns"),
        ("select 'open from dual", "quote"),
        ("select REGEXP_LIKE(name, '(') from dual", "regular expression"),
        ("select " + "(" * 5000 + "1" + ")" * 5000 + " from dual", "levels deep"),
        ("select 1" + " + 1" * 5000 + " from dual", "levels deep"),
    ],
    ids=lambda text: text[:30],
)
def test_mistakes_are_named_before_any_row_moves(work, query, words):
    messages = run_query(work, query, "name = string", status=2).stderr
    assert words in messages and "job.conf:" in messages and not work.files()


@pytest.mark.parametrize(
    ("item", "words"),
    [
        ("REPEAT(s, 2000000000)", "64 MiB"),
        ("LPAD(s, 2000000000, 'x')", "64 MiB"),
        ("REGEXP_LIKE(REPEAT('a', 60) || '!', '^(a|aa)+\\1$')", "steps"),
    ],
)
def test_work_for_one_row_is_limited(work, item, words):
    assert words in run_query(work, f"select {item} from dual", "s = string", [{"s": "ab"}], status=1).stderr


PEER_EXPRESSIONS = [
    ("i + j * 3 - 1", None),
    ("i % 7", None),
    ("i / 7", "i // 7"),
    ("ABS(i) + SIGN(j)", None),
    ("x * 2 + i", None),
    ("CEIL(x) - FLOOR(x)", None),
    ("ROUND(d, 1)", None),
    ("d * d - d", None),
    ("CASE WHEN i < j THEN s WHEN x > 0 THEN t END", None),
    ("CASE i % 3 WHEN 0 THEN 'none' WHEN 1 THEN 'one' ELSE s END", None),
    ("COALESCE(NULLIF(i % 2, 0), j, -1)", None),
    ("i BETWEEN -50 AND j", "coalesce(i BETWEEN -50 AND j, false)"),
    ("s < t", "coalesce(s < t, false)"),
    ("s LIKE '%a_%'", "coalesce(s LIKE '%a_%', false)"),
    ("CONCAT(s, i, t)", None),
    ("CONCAT_WS('-', s, t)", None),
    ("UPPER(s) || LOWER(t)", "concat(upper(s), lower(t))"),
    ("LENGTH(s) + OCTET_LENGTH(t)", "length(s) + strlen(t)"),
    ("LTRIM(RTRIM(s))", None),
    ("LEFT(s, 3)", None),
    ("RIGHT(s, 2)", None),
    ("LPAD(s, 6, '*')", None),
    ("SUBSTRING(s, 2, 3)", "nullif(substring(s, 2, 3), '')"),
    ("INSTR(s, 'a')", "coalesce(instr(s, 'a'), 0)"),
    ("REPLACE(s, 'a', '<>')", None),
    ("TRANSLATE(s, 'aé', 'éb')", None),
    ("REGEXP_REPLACE(s, '([ab]+)', '[$1]')", "regexp_replace(s, '([ab]+)', '[\\1]', 'g')"),
    ("TRY_CAST(CAST(i AS STRING) AS TINYINT)", None),
    ("YEAR(at) * 10000 + MONTH(at) * 100 + DAY_OF_MONTH(at)", "strftime(\"at\", '%Y%m%d')::INT"),
    ("DAY_OF_WEEK(at) + DAY_OF_YEAR(at) + QUARTER(at)", 'isodow("at") + dayofyear("at") + quarter("at")'),
    ("EXTRACT(ISOYEAR FROM at)", 'isoyear("at")'),
    ("DAYNAME(at) || MONTHNAME(at)", 'concat(dayname("at"), monthname("at"))'),
    ("DATE_TRUNC(at, 'MONTH')", "date_trunc('month', \"at\")"),
    ("DATEADD(at, i, 'MONTH')", '"at" + to_months(i)'),
    ("DATEADD(at, j, 'MINUTE')", '"at" + to_minutes(j)'),
    ("DATEDIFF(CAST('2000-02-29' AS DATE), at)", "\"at\"::DATE - DATE '2000-02-29'"),
    ("FORMATDATETIME(at, 'EEE d MMM yy hh:mm a')", "strftime(\"at\", '%a %-d %b %y %I:%M %p')"),
    ("PARSEDATETIME(TO_CHAR(at, 'dd/MM/yyyy HH:mm:ss'), 'dd/MM/yyyy HH:mm:ss')", '"at"'),
]


def test_random_rows_give_what_duckdb_gives(work):
    dice = random.Random(6)
    makers = {
        "i": lambda: dice.randint(-300, 300),
        "j": lambda: dice.randint(-300, 300),
        "x": lambda: dice.uniform(-1000, 1000),
        "d": lambda: f"{dice.randint(-99999, 99999) / 100:.2f}",
        "s": lambda: "".join(dice.choices("aab Cé語", k=dice.randrange(9))),
        "t": lambda: "".join(dice.choices("aAbÉ", k=dice.randrange(4))),
        "at": lambda: str(datetime(1900, 1, 1) + timedelta(seconds=dice.randrange(200 * 365 * 86400))),
    }
    rows = [{"id": n} | {key: make() for key, make in makers.items() if dice.random() < 0.9} for n in range(20_000)]
    work.write_rows("in/rows.json", rows)
    types = {"id": "int", "i": "int", "j": "int", "x": "double", "d": "decimal(7,2)", "s": "string", "t": "string"}
    types["at"] = "timestamp"
    items = ", ".join(f"{own} AS c{number}" for number, (own, _) in enumerate(PEER_EXPRESSIONS))
    fields = ", ".join(f'{name} = "{kind}"' for name, kind in types.items())
    work.run(job(file_source(fields), file_sink("parquet"), sql(f"select id, {items} from dual"), "parallelism = 2"))
    counts = ", ".join(
        f"count(*) FILTER (c{number} IS DISTINCT FROM ({peer or own})) AS c{number}"
        for number, (own, peer) in enumerate(PEER_EXPRESSIONS)
    )
    both = f"'{work.path}/out/*.parquet' JOIN read_json('{work.path}/in/rows.json', columns = {types}) USING (id)"
    [wrong] = duckdb(f"SELECT {counts}, count(*) AS n FROM {both}")
    assert wrong.pop("n") == len(rows)
    assert [own for (own, _), count in zip(PEER_EXPRESSIONS, wrong.values(), strict=True) if count] == []


@pytest.mark.parametrize("parallelism", [1, 2])
def test_a_policy_takes_its_time_from_a_query_over_several_files(work, parallelism):
    for file in range(3):
        work.write_rows(f"in/{file}.json", [{"second": str(3 * n + file)} for n in range(20_000)])
    steps = sql("select CAST(second AS BIGINT) * 1000 AS ms from dual", "plugin_output = ticks")
    steps += """\nPolicy { event_time = ms, query = "from every a = ticks, b = ticks[ms != a.ms + 1000] select b.ms
        insert into gaps; from ticks[ms == 59999000] select ms insert into gaps", plugin_output = gaps }"""
    text = job(file_source("second = string"), file_sink(), steps.replace("\n   ", ""), f"parallelism = {parallelism}")
    assert "late" not in work.run(text).stderr
    assert work.rows() == [{"ms": 59_999_000}]


def test_explode_does_not_repeat_the_array_for_each_element(work):
    rows = [{"a": [f"element {n}" for n in range(20_000)]}]
    assert len(select(work, "select x from dual lateral view explode(a) as x", "a = array<string>", rows)) == 20_000


def test_a_term_that_is_written_twice_is_right_on_each_branch(work):
    query = """select CASE WHEN n > 1 THEN 6 / n END AS a, CASE WHEN n > 0 THEN 6 / n END AS b,
        CASE WHEN n = 3 THEN 6 / n END AS c, UUID() = UUID() AS d from dual"""
    found = select(work, query, "n = int", [{"n": n} for n in range(4)])
    assert [list(row.values()) for row in found] == [
        [None, None, None, False],
        [None, 6, None, False],
        [3, 3, None, False],
        [2, 2, 2, False],
    ]


def test_a_double_too_small_for_a_decimal_is_no_zero(work):
    done = run_query(work, "select d * x from dual", 'd = "decimal(3,1)", x = double', [{"d": 1, "x": 1e-20}], status=1)
    assert "1.0E-20" in done.stderr


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (r"(?U)\w+", "éa b", "_ _"),
        ("(?iu)É", "é", "_"),
        (r"\0040", "a b", "a_b"),
        (r"[\ud800\udc00-\udbff\udfff]", "a😀", "a_"),
        (r"\p{IsLetter}\p{javaLowerCase}\p{Digit}", "Éé1", "_"),
        ("[a-z&&[^b]]", "ab", "_b"),
        ("(?<=a)(?:b|c)(?!d)", "ab acd", "a_ acd"),
    ],
)
def test_patterns_are_read_as_java_reads_them(work, pattern, text, expected):
    assert select(work, f"select REGEXP_REPLACE('{text}', '{pattern}', '_') as s from dual") == [{"s": expected}]
