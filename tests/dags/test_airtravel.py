import csv
import gzip
import io
import re

import pytest
import requests
from airflow.sdk.exceptions import AirflowFailException
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.web import Reply, playing
from tutorials import airtravel

OURS = airtravel.fetch(None)
CLEAN, _ = airtravel.add_totals(OURS)


def test_our_file_gives_the_known_totals_and_no_index_column():
    text, count = airtravel.add_totals(OURS)
    totals = {row["Month"]: int(row["Total"]) for row in csv.DictReader(io.StringIO(text))}
    assert text.startswith("Month,1958,1959,1960,Total\nJAN,340,360,417,1117\n")
    assert (count, totals["AUG"], totals["DEC"], sum(totals.values())) == (12, 1670, 1174, 15426)


SAVED = {
    "as it is": lambda data: data,
    "BOM": lambda data: b"\xef\xbb\xbf" + data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "CR": lambda data: data.replace(b"\n", b"\r"),
    "semicolons": lambda data: data.replace(b",", b";"),
    "tabs": lambda data: data.replace(b",", b"\t"),
    "blank lines": lambda data: b"\n \n" + data.replace(b"\n", b"\n\n"),
    "rows of empty cells": lambda data: b",,,\n" + data.replace(b"\n", b"\n,,,\n"),
    "an empty last column": lambda data: data.replace(b"\n", b",\n"),
    "a row of sums": lambda data: data + b"Total,4572,5140,5714\n",
    "two exports joined": lambda data: data.replace(b"\n", b"\n" + data.splitlines()[0] + b"\n", 3),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_our_file_reads_the_same_however_it_is_saved(save):
    assert airtravel.add_totals(save(OURS)) == (CLEAN, 12)


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_the_tutorials_file_reads_the_same_as_ours(save, test_data):
    assert airtravel.add_totals(save((test_data / "airtravel.csv").read_bytes())) == (CLEAN, 12)


@settings(max_examples=30)
@given(
    rows=st.lists(st.tuples(*[st.integers(0, 10**15 - 1)] * 3), min_size=1, max_size=4),
    cell=st.sampled_from(["{}", '"{}"', ' "{}"', " {} ", "'{}'"]),
    separator=st.sampled_from(",;\t"),
)
def test_totals_are_exact(rows, cell, separator):
    lines = [("Month", *airtravel.YEARS), *(("NA", *row) for row in rows)]
    content = "\n".join(separator.join(map(cell.format, line)) for line in lines)
    text, _ = airtravel.add_totals(content.encode())
    assert text.splitlines()[1:] == [f"NA,{a},{b},{c},{a + b + c}" for a, b, c in rows]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (OURS.replace(b"1959", b"1961"), "no column 1959"),
        (OURS.replace(b"Month", b"1960"), "more than one column 1960"),
        (OURS.replace(b"342", b"n/a"), "Column 1959 has 'n/a' in the row FEB"),
        (OURS.replace(b"342", b""), "Column 1959 has '' in the row FEB"),
        (OURS.replace(b"342", b"1.000"), "Column 1959 has '1.000' in the row FEB"),
        (OURS.replace(b",391", b""), "Column 1960 has '' in the row FEB"),
        (b"Month,1958,1959,1960\nJAN,1,,3\n", "Column 1959 has '' in the row JAN"),
        (OURS.replace(b"342", b"1,342"), "line 3"),
        (OURS.decode().encode("utf-16"), "UTF-8"),
        (OURS.splitlines()[0], "no figures"),
        (b"", "not a table"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_the_cause(content, message):
    with pytest.raises(AirflowFailException, match=re.escape(message)):
        airtravel.add_totals(content)


def test_an_http_address_is_fetched():
    with playing(Reply(gzip.compress(b"figures"), headers={"Content-Encoding": "gzip"})) as server:
        assert airtravel.fetch(f" {server.url}air.csv?version=2\n") == b"figures"
    assert server.requests[0].path == "/air.csv?version=2"


def test_an_error_page_is_not_taken_for_the_file():
    with playing(Reply(b"Gone", 404)) as server, pytest.raises(requests.HTTPError, match="404"):
        airtravel.fetch(server.url)


def test_a_file_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(airtravel, "MAX_BYTES", 100)
    with playing(Reply(OURS)) as server, pytest.raises(AirflowFailException, match="more than 100 bytes"):
        airtravel.fetch(server.url)


def test_an_s3_address_is_fetched_and_a_wrong_one_is_named(aws):
    s3 = aws.client("s3")
    s3.create_bucket(Bucket="airtravel")
    s3.put_object(Bucket="airtravel", Key="in/air #1?.csv", Body=b"figures")
    assert airtravel.fetch("s3://airtravel/in/air #1?.csv") == b"figures"
    with pytest.raises(AirflowFailException, match=r"s3://airtravel/nothing.*NoSuchKey"):
        airtravel.fetch("s3://airtravel/nothing")


def test_an_address_of_another_kind_is_refused():
    with pytest.raises(AirflowFailException, match="Start it with https://"):
        airtravel.fetch("Downloads/airtravel.csv")
