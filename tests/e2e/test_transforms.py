import json
import re
import subprocess
import sys

import pytest
from harness import ERNE, counter, file_sink, file_source, job

FIELDS = "id = int, name = string, doc = string"
ROWS = [{"id": 1, "name": "Ada M Okafor", "doc": '{"a": {"b": [5, 6]}, "on": "2031-05-06"}'}, {"id": 2}]
CHANGES = """FakeSource { schema { table = "shop.orders", fields { id = int } }
    rows = [{ kind = INSERT, fields = [1] }, { kind = UPDATE_BEFORE, fields = [2] }
            { kind = UPDATE_AFTER, fields = [3] }, { kind = DELETE, fields = [4] }] }"""


def transformed(work, transform, **options):
    work.write_rows("in/rows.json", ROWS)
    return work.run(job(file_source(FIELDS), file_sink(), transform), **options)


def tables(*names, options=""):
    entries = [
        f"""{{ schema {{ table = "{name}", fields {{ id = int, {name.split(".")[-1]} = string }} }}
               rows = [{{ kind = INSERT, fields = [{number}, "x"] }}] }}"""
        for number, name in enumerate(names, 1)
    ]
    return f"FakeSource {{ tables_configs = [{', '.join(entries)}]\n{options} }}"


def test_all_conformance_cases_pass(shared):
    command = [sys.executable, shared / "conformance/jobs/check.py", ERNE]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and re.search(r"\b103\b", done.stdout), done.stdout + done.stderr


@pytest.mark.parametrize(
    ("transform", "names"),
    [
        ("Filter { include_fields = [name, id] }", ["name", "id"]),
        ("Filter { exclude_fields = [name] }", ["id", "doc"]),
        ("FieldMapper { field_mapper { name = who, id = id } }", ["who", "id"]),
        ("FieldRename { convert_case = UPPER, prefix = f_ }", ["f_ID", "f_NAME", "f_DOC"]),
        ("FieldRename { specific = [{ field_name = id, target_name = key }], suffix = _ }", ["key", "name_", "doc_"]),
        (
            """FieldRename { replacements_with_regex = [{ replace_from = "a", replace_to = "$" , is_regex = true }
                                                        { replace_from = "d", replace_to = "x" }] }""",
            ["id", "n$me", "doc"],
        ),
        ("Copy { fields { twin = id, name = doc } }", ["id", "name", "doc", "twin"]),
        ("Copy { src_field = id, dest_field = twin }", ["id", "name", "doc", "twin"]),
    ],
)
def test_columns_are_picked_and_named(work, transform, names):
    transformed(work, transform)
    assert list(work.rows()[0]) == names


@pytest.mark.parametrize(
    ("transform", "first", "second"),
    [
        (
            'Replace { replace_field = name, pattern = " ", replacement = "$" }',
            {"name": "Ada$M$Okafor"},
            {"name": None},
        ),
        (
            r'Replace { replace_field = name, pattern = "(\\w+) ", replacement = "$1.", is_regex = true'
            ", replace_first = true }",
            {"name": "Ada.M Okafor"},
            {"name": None},
        ),
        (
            r'Split { split_field = name, separator = "\\s", output_fields = [a, b] }',
            {"a": "Ada", "b": "M Okafor"},
            {"a": None, "b": None},
        ),
        ('Split { split_field = name, separator = ",", output_fields = [a, b] }', {"b": None}, {"a": None}),
        (
            r'RegexExtract { source_field = name, regex_pattern = "(\\w) (\\w)(?=k)", output_fields = [a, b]'
            ", default_values = [x, null] }",
            {"a": "M", "b": "O"},
            {"a": "x", "b": None},
        ),
        (
            """JsonPath { columns = [
                { src_field = doc, path = ["$.a.b[-1]", "$.on"], dest_field = [n, on], dest_type = [int, date] }
                { src_field = doc, path = "$..b[?(@ > 5)]", dest_field = all, dest_type = "array<int>" }
                { src_field = doc, path = "$.gone", dest_field = gone, column_error_handle_way = SKIP }] }""",
            {"n": 6, "on": "2031-05-06", "all": [6], "gone": None},
            {"n": None},
        ),
    ],
)
def test_values_are_computed(work, transform, first, second):
    transformed(work, transform)
    assert [{key: row[key] for key in wanted} for row, wanted in zip(work.rows(), (first, second), strict=True)] == [
        first,
        second,
    ]


def test_a_json_path_that_finds_nothing_stops_the_job_or_drops_a_counted_row(work):
    block = 'JsonPath { columns = [{ src_field = doc, path = "$.gone", dest_field = gone }] %s }'
    assert "rows.json:1" in transformed(work, block % "", status=1).stderr
    assert "2 read = 1 written + 1 filtered" in transformed(work, block % ", row_error_handle_way = SKIP").stderr
    assert work.ids() == [2]


@pytest.mark.parametrize(
    ("transform", "words"),
    [
        ("Filter { include_fields = [nmae] }", "did you mean `name`"),
        ("Filter { include_fields = [id], exclude_fields = [name] }", "exclude_fields"),
        ("FieldMapper { field_mapper { id = a, name = a } }", "`a`"),
        ('Replace { replace_field = name, pattern = "(", replacement = "", is_regex = true }', "regular expression"),
        ('RegexExtract { source_field = name, regex_pattern = "(a)", output_fields = [a, b] }', "group"),
        ('JsonPath { columns = [{ src_field = doc, path = "$.a[", dest_field = a }] }', "path"),
        ("FieldMapper { field_mapper { id = null } }", "name of a column"),
        ("RowKindExtractor { custom_field_name = id }", "`id`"),
        ("Metadata { metadata_fields { Tabel = t } }", "did you mean `Table`"),
    ],
)
def test_mistakes(work, transform, words):
    assert words in transformed(work, transform, status=2).stderr


def test_row_kinds_are_kept_filtered_and_extracted(work):
    steps = """FilterRowKind { exclude_kinds = [UPDATE_BEFORE] }
        Sql { query = "select id from dual where id > 1" }
        Metadata { metadata_fields { Database = db, Table = t, RowKind = kind } }"""
    assert re.findall("kind=(.*)", work.run(job(CHANGES, transform=steps)).stdout) == [
        "UPDATE_AFTER : 3, shop, orders, +U",
        "DELETE : 4, shop, orders, -D",
    ]
    printed = work.run(job(CHANGES, transform="RowKindExtractor { transform_type = FULL }")).stdout
    assert re.findall("kind=(.*)", printed)[-1] == "INSERT : 4, DELETE"


@pytest.mark.parametrize(
    ("form", "key", "kinds"),
    [
        ("canal_json", "type", ["INSERT", "DELETE", "INSERT", "DELETE"]),
        ("debezium_json", "op", ["c", "d", "c", "d"]),
    ],
)
def test_change_formats_keep_the_row_kind(work, form, key, kinds):
    work.run(job(CHANGES, file_sink(form)))
    assert [row[key] for row in work.rows()] == kinds


def test_each_table_gets_its_own_transform_and_sink(work):
    steps = """Sql { table_match_regex = "(?!crm).*", query = "select id * 10 as id from dual"
                     table_transform = [{ table_path = "shop.b", query = "select b from dual" }] }
        TableRename { convert_case = UPPER, prefix = "t_" }"""
    work.run(job(tables("shop.a", "shop.b", "crm.c"), file_sink(path="out/${database_name}/${table_name}"), steps))
    assert {name: work.rows(f"out/{name}") for name in ("SHOP/t_A", "SHOP/t_B", "CRM/t_C")} == {
        "SHOP/t_A": [{"id": 10}],
        "SHOP/t_B": [{"b": "x"}],
        "CRM/t_C": [{"id": 3, "c": "x"}],
    }


def test_tables_that_share_a_directory_lose_nothing(work):
    work.run(job(tables("a", "b"), file_sink(options='file_name_expression = "same", is_enable_transaction = false')))
    assert work.ids() == [1, 2]


def test_a_file_source_reads_several_tables(work):
    work.write("a/x.csv", "1\n")
    work.write_rows("b/x.json", [{"id": 2}])
    source = """LocalFile { tables_configs = [
        { path = a, file_format_type = csv, schema { table = a, fields { id = int } } }
        { path = b, file_format_type = json, schema { table = b, fields { id = int } } }] }"""
    work.run(job(source, file_sink(path="out/${table_name}")), "--strict")
    assert (work.ids("out/a"), work.ids("out/b")) == ([1], [2])


def test_a_table_that_does_not_exist_is_named(work):
    step = 'Sql { table_transform = [{ table_path = "shop.z", query = "select id from dual" }] }'
    assert "shop.z" in work.run(job(tables("shop.a"), transform=step), command="check", status=None).stderr


def test_a_placeholder_names_the_key_after_a_rename(work):
    source = "FakeSource { schema { fields { id = int, n = int }, primaryKey { name = k, columnNames = [id] } } }"
    work.run(job(source, file_sink(path="out/${primary_key}"), "FieldMapper { field_mapper { id = key } }"))
    assert len(work.rows("out/key")) == 5


def test_columns_are_traced_through_transforms(work):
    work.write_rows("in/rows.json", ROWS)
    steps = """Split { split_field = name, separator = " ", output_fields = [first] }
        Sql { query = "select id as key, upper(first) as loud from dual where doc is not null" }"""
    work.write("job.conf", job(file_source(FIELDS), file_sink(), steps))
    [flow] = json.loads(work.erne("lineage", "show", "-c", "job.conf", "--json").stdout)
    facet = flow["output"]["facets"]["columnLineage"]
    origins = {name: column["inputFields"] for name, column in facet["fields"].items()} | {"": facet["dataset"]}
    assert {
        name: [(field["field"], how["subtype"]) for field in fields for how in field["transformations"]]
        for name, fields in origins.items()
    } == {"key": [("id", "IDENTITY")], "loud": [("name", "TRANSFORMATION")], "": [("doc", "FILTER")]}


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("row_rules = [{ rule_type = MIN_ROW, rule_value = 2 }, { rule_type = MAX_ROW, rule_value = 2 }]", None),
        ("row_rules = [{ rule_type = MIN_ROW, rule_value = 3 }]", "MIN_ROW"),
        ("row_rules = [{ rule_type = MAX_ROW, rule_value = 1 }]", "MAX_ROW"),
        ("field_rules = [{ field_name = id, field_type = int, field_value = [{ rule_type = NOT_NULL }] }]", None),
        ("field_rules = [{ field_name = id, field_type = bigint }]", "bigint"),
        ("field_rules = [{ field_name = name, field_value = [{ rule_type = NOT_NULL }] }]", "rows.json:2"),
        ("field_rules = [{ field_name = id, field_value = [{ rule_type = MAX, rule_value = 1 }] }]", "rows.json:2"),
        ("field_rules = [{ field_name = name, field_value = [{ rule_type = MAX_LENGTH, rule_value = 3 }] }]", "json:1"),
        ('field_rules = [{ field_name = name, field_value = [{ equals_to = "Ada M Okafor" }] }]', None),
        ('field_rules = [{ field_name = name, field_value = [{ equals_to = "Ada" }] }]', "rows.json:1"),
        ("table-names = [other]", "other"),
        ("catalog_table_rule { primary_key_rule { primary_key_name = k, primary_key_columns = [id] } }", "primary"),
    ],
)
def test_assert(work, rules, words):
    work.write_rows("in/rows.json", ROWS)
    done = work.run(job(file_source(FIELDS), f"Assert {{ rules {{ {rules} }} }}", env="parallelism = 2"), status=None)
    assert (done.returncode == 0) == (words is None) and (words or "") in done.stderr, done.stderr


def test_rows_of_several_inputs_keep_their_tables(work):
    sources = "\n".join(counter(1, f"plugin_output = {label}") for label in "ab")
    steps = """Metadata { plugin_input = [a, b], plugin_output = both, metadata_fields { Table = t } }
        Policy { plugin_input = both, plugin_output = seen, query = "from both select t insert into seen" }"""
    sinks = """Console { plugin_input = seen }
        Assert { plugin_input = [a, b], rules { row_rules = [{ rule_type = MAX_ROW, rule_value = 1 }] } }"""
    assert sorted(re.findall("INSERT : (.*)", work.run(job(sources, sinks, steps)).stdout)) == ["a", "b"]


def test_a_mistake_names_its_table(work):
    step = 'Sql { query = "select a from dual" }'
    assert "no column `a` (table shop.b)" in work.run(job(tables("shop.a", "shop.b"), transform=step), status=2).stderr


def test_a_dead_letter_says_what_kind_its_row_was(work):
    step = 'Sql { query = "select 1 / (id - 4) from dual", plugin_output = good, dead_letter_output = bad }'
    work.run(job(CHANGES, "Console { plugin_input = good }\n" + file_sink(options="plugin_input = bad"), step))
    assert [(letter["table"], letter["kind"]) for letter in work.rows()] == [("shop.orders", "DELETE")]
