"""Files as people really save them."""

import json
import re

import pytest
from harness import file_sink, file_source, job

FIELDS = "order_id = bigint, city = string, total = double, day = date"
CLEAN = "order_id,city,total,day\n1,Köln,1234.5,2031-05-26\n2,Oslo,7.25,2031-06-01\n"
ROWS = [
    {"order_id": 1, "city": "Köln", "total": 1234.5, "day": "2031-05-26"},
    {"order_id": 2, "city": "Oslo", "total": 7.25, "day": "2031-06-01"},
]
GERMAN = "order_id;city;total;day\n1;Köln;1.234,5;26.05.2031\n2;Oslo;7,25;01.06.2031\n"
CSV_VARIANTS = {
    "clean": CLEAN,
    "byte order mark": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "a declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "all quoted": re.sub("[^,\n]+", r'"\g<0>"', CLEAN),
    "a title": "Orders of May\n\n" + CLEAN,
    "a title from a spreadsheet": "Orders of May,,,\n,,,\n" + CLEAN,
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "joined files": CLEAN.replace("\n2", "\norder_id,city,total,day\n2"),
    "German": GERMAN,
    "American": 'order_id,city,total,day\n1,Köln,"1,234.50",5/26/2031\n2,Oslo,7.25,6/1/2031\n',
    "names of months": 'order_id,city,total,day\n1,Köln,1234.5,26-May-2031\n2,Oslo,7.25,"June 1, 2031"\n',
}
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
JSON_VARIANTS = {
    "lines": LINES,
    "byte order mark and CRLF": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "UTF-16": LINES.encode("utf-16"),
    "an array": json.dumps(ROWS),
    "an indented array": json.dumps(ROWS, indent=2),
    "indented objects": "\n".join(json.dumps(row, indent="\t") for row in ROWS),
}


def read(work, content, form="csv", fields="", options="", **run):
    work.write(f"in/rows.{form}", content)
    return work.run(job(file_source(fields, form, options), file_sink()), **run).stderr


@pytest.mark.parametrize("fields", ["", FIELDS], ids=["inferred", "declared"])
@pytest.mark.parametrize("name", CSV_VARIANTS)
def test_csv_variants_give_the_clean_result(work, name, fields):
    read(work, CSV_VARIANTS[name], fields=fields, options="csv_use_header_line = true" if fields else "")
    assert work.rows() == ROWS


@pytest.mark.parametrize("fields", ["", FIELDS], ids=["inferred", "declared"])
@pytest.mark.parametrize("name", JSON_VARIANTS)
def test_json_variants_give_the_clean_result(work, name, fields):
    read(work, JSON_VARIANTS[name], "json", fields)
    assert work.rows() == ROWS


@pytest.mark.parametrize("options", ["", "csv_use_header_line = true"])
def test_a_header_is_matched_whatever_its_case_spaces_and_order(work, options):
    read(work, " Day ,Order ID,CITY,Total\n2031-05-26,1,Köln,1234.5\n", fields=FIELDS, options=options)
    assert work.rows() == ROWS[:1]


def test_what_was_inferred_is_printed_as_options_that_give_the_same(work):
    options = re.search(r"(field_delimiter = .*)", read(work, GERMAN, command="check"))[1]
    assert "note[inferred]" not in read(work, GERMAN, options=options)
    assert work.rows() == ROWS


@pytest.mark.parametrize(
    ("value", "kind", "option", "expected"),
    [
        ("03/04/2026", "date", 'date_format = "dd/MM/yyyy"', "2026-04-03"),
        ("03/04/2026", "date", 'date_format = "MM/dd/yyyy"', "2026-03-04"),
        ("03/04/2026 10:00:00", "timestamp", 'datetime_format = "MM/dd/yyyy HH:mm:ss"', "2026-03-04T10:00:00"),
        ("1,234", "double", 'decimal_separator = "."', 1234),
        ("1,234", "double", 'decimal_separator = ","', 1.234),
    ],
)
def test_an_ambiguous_value_names_the_option_that_settles_it(work, value, kind, option, expected):
    content, fields = f'id,v\n1,"{value}"\n', f"id = int, v = {kind}"
    messages = read(work, content, fields=fields, status=1)
    assert "ambiguous" in messages and option in messages and "rows.csv:2" in messages
    assert option in read(work, content, command="preview")
    read(work, content, fields=fields, options=option)
    read(work, content, options=option)
    assert work.rows() == [{"id": 1, "v": expected}] * 2


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["007", "12"], "string"),
        (["+4930123", "+4940456"], "string"),
        (["9007199254740993", "1"], "bigint"),
        (["99999999999999999999", "1"], '"decimal(38, 0)"'),
        (["0.12345678901234567891", "1"], '"decimal(38, 20)"'),
        (["12e3", "45e6"], "string"),
        (["TRUE", "false"], "boolean"),
        (["20310506", "20310507"], "bigint"),
        (["2031-05-06T07:00:00+08:00", "2031-05-06T07:00:00Z"], "timestamp_tz"),
        (["2031-05-06 07:00", "2031-05-06"], "timestamp"),
        (["7:08 PM", "11:00 AM"], "time"),
    ],
)
def test_an_inferred_type_loses_nothing(work, values, kind):
    content = "id,v\n" + "".join(f"1,{value}\n" for value in values)
    assert f"v = {kind} }}" in read(work, content, command="check")


def test_a_file_without_a_header_keeps_its_first_row(work):
    read(work, "1,a\n2,b\n")
    assert work.rows() == [{"column_1": 1, "column_2": "a"}, {"column_1": 2, "column_2": "b"}]


@pytest.mark.parametrize(
    ("form", "content", "words"),
    [
        ("csv", "id\n" + "1\n" * 600_000 + "1.5\n", "rows.csv:600002"),
        ("csv", "id\n" + "1\n" * 600_000 + "007\n", "leading zero"),
        ("csv", "id\n" + "1\n" * 600_000 + "+49\n", "plus sign"),
        ("csv", "x\n" + "1.5\n" * 300_000 + "9007199254740993\n", "lose digits"),
        ("csv", "t\n" + "2031-05-06 07:00\n" * 70_000 + "2031-05-06 07:00+08:00\n", "zone"),
        ("csv", "price\n1,5\n2,25\n", "more fields"),
        ("json", '{"x":1.5}\n' * 150_000 + '{"x":9007199254740993}\n', "lose digits"),
        ("json", '{"id":1}\n' * 150_000 + '{"id":"007"}\n', "leading zero"),
        ("json", '{"id":1}\n' * 150_000 + '{"id":1,"new":2}\n', "new"),
    ],
    ids=lambda text: text[-12:],
)
def test_what_the_sample_did_not_show_is_a_bad_row(work, form, content, words):
    messages = read(work, content, form, status=1)
    assert words in messages and "schema" in messages


def test_a_bad_value_in_indented_json_has_its_line(work):
    content = json.dumps([{"id": 1}, {"id": 2}, {"id": "x"}], indent=1)
    assert "rows.json:9" in read(work, content, "json", "id = int", status=1)


def test_an_array_that_is_cut_short_stops_the_job(work):
    assert "closed" in read(work, json.dumps(ROWS, indent=1)[:-1], "json", FIELDS, status=1)


def test_a_file_in_an_old_character_set_names_the_option(work):
    assert "encoding = " in read(work, CLEAN.encode("latin1"), status=1)


def test_a_space_after_each_comma_is_inferred_and_else_kept_and_counted(work):
    content = CLEAN.replace(",", ", ")
    read(work, content)
    assert work.rows() == ROWS
    assert re.search("a space after each separator.*: 2", read(work, content, fields=FIELDS))


def test_commas_in_one_column_do_not_regroup_another(work):
    content = 'lat,sizes\n52.520,"1,2"\n13.405,"3,4"\n'
    read(work, content)
    assert work.rows()[0] == {"lat": 52.52, "sizes": "1,2"}
    assert "decimal_separator" in read(work, content, fields="lat = double, sizes = double", status=1)


@pytest.mark.parametrize(("content", "kind"), [("id;v\n1;1.234\n", "double"), ("id,v\n1,12.000\n", "int")])
def test_a_point_that_may_group_thousands_is_ambiguous(work, content, kind):
    assert "ambiguous" in read(work, content, fields=f"id = int, v = {kind}", status=1)


@pytest.mark.parametrize("content", ["id,name\nnumber,text\n2,y\n", "Orders\nid,name\n2,y\n"])
def test_skipped_lines_may_stand_below_or_above_the_header(work, content):
    read(work, content, options="csv_use_header_line = true, skip_header_row_number = 1")
    assert work.rows() == [{"id": 2, "name": "y"}]


@pytest.mark.parametrize(
    ("content", "fields", "options", "words"),
    [
        ("alice,london\nbob,paris\n", "", "", "taken for a header"),
        ("name,2029,2030\nA,1,2\n", "", "", "taken for data"),
        ("name\nSmith, John\nDoe, Jane\n", "", "", "taken for a title"),
        ("id\tname\n1\ta\n", "", 'field_delimiter = "|"', 'field_delimiter = "\\t"'),
        ("id,city,name\n1,Oslo,Ada\n", "id = string, name = string, town = string", "", "csv_use_header_line"),
    ],
)
def test_an_unsure_top_of_a_file_is_named(work, content, fields, options, words):
    assert words in read(work, content, fields=fields, options=options)


def test_one_odd_row_does_not_change_the_separator(work):
    read(work, "1,a;b;c\n2,d,e\n", fields="a = string, b = string, c = string")
    read(work, 'a, b, c\n3, f, g\n4,"h, i", j\n', options="csv_use_header_line = true")
    assert sorted(row["b"].strip() for row in work.rows()) == ["a;b;c", "d", "f", "h, i"]


def test_a_later_file_without_the_header_stops_the_job(work):
    work.write("in/z.csv", "2,b\n3,c\n")
    assert "z.csv:1" in read(work, "id,n\n1,a\n", status=1)


def test_an_inferred_nested_schema_can_be_pasted(work):
    row = {"o": [{"z": 1, "a b": [{"c": True}]}]}
    options = re.search("(schema .*)", read(work, json.dumps(row), "json", command="check"))[1]
    read(work, json.dumps(row), "json", options=options)
    assert work.rows() == [row]


def test_a_pattern_makes_digits_a_date(work):
    read(work, "day,n\n20310304,1\n", options="date_format = yyyyMMdd")
    assert work.rows() == [{"day": "2031-03-04", "n": 1}]


def test_a_bad_row_shows_no_secret(work):
    assert "plum7" not in read(work, "id,password\nx,plum7\n", fields="id = int, password = string", status=1)
