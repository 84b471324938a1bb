import csv
import io
import json

import pytest
import typer
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mwaa_lab.cli.results import Column, Printer

COLUMNS = [Column("name", "text"), Column("n", "number")]


@pytest.fixture
def show(capsys):
    def show(rows, style=None, columns=COLUMNS, limit=None):
        flags = {flag: flag == style for flag in ("csv", "json", "spreadsheet")}
        Printer(**flags, limit=limit).print(columns, rows)
        return capsys.readouterr()

    return show


def test_a_table_lines_up_and_cannot_drive_the_terminal(show):
    printed = show([("漢字", "1.50"), ("a\nb\x1b[2J", None)]).out
    assert printed.splitlines() == [
        "name            n",
        "-----------  ----",
        "漢字         1.50",
        "a\\nb\\x1b[2J  NULL",
    ]


def test_only_a_table_is_cut_by_default_and_it_says_so(show):
    rows = [("a", "1")] * 1001
    assert "Cut short at 1,000 rows" in show(rows).err
    assert not show(rows[1:]).err
    assert show(rows, "csv") == ("name,n\n" + "a,1\n" * 1001, "")
    assert show(rows, "csv", limit=2) == (
        "name,n\na,1\na,1\n",
        "! Cut short at 2 rows. --limit gives more.\n",
    )


def test_csv_tells_null_from_the_empty_string(show):
    assert show([("", None)], "csv").out == 'name,n\n"",\n'


@settings(max_examples=50, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.text('a",\r\n\\é =\u2028'), st.integers()), max_size=3))
def test_csv_and_json_read_back_the_same(show, rows):
    text = [[name, str(n)] for name, n in rows]
    assert list(csv.reader(io.StringIO(show(text, "csv").out, newline="")))[1:] == text
    assert json.loads(show(text, "json").out) == [{"name": name, "n": n} for name, n in rows]


def test_json_keeps_every_digit_and_every_column(show):
    columns = [Column("a", "number"), Column("a", "number"), Column("a", "json")]
    printed = show([("0.10000000000000000001", "00042", '{"b": 1}')], "json", columns).out
    assert json.loads(printed, parse_float=str) == [
        {"a": "0.10000000000000000001", "a_": 42, "a__": {"b": 1}}
    ]


def test_for_a_spreadsheet_text_stays_text(show):
    assert (
        show([("=1+1", "-5"), ("+49 555", None)], "spreadsheet").out == "\ufeffname,n\n'=1+1,-5\n'+49 555,\n"
    )


def test_two_formats_are_refused():
    with pytest.raises(typer.BadParameter, match="one of --csv and --json"):
        Printer(csv=True, json=True, spreadsheet=False, limit=None)
