"""The real sample database, and the generated data that stands in for it."""

import hashlib
from collections import Counter
from datetime import date
from decimal import Decimal

import pytest

from mwaa_lab.handlers.seeding import generated

ROWS = {
    "customers": 122,
    "employees": 23,
    "offices": 7,
    "orderdetails": 2996,
    "orders": 326,
    "payments": 273,
    "productlines": 7,
    "products": 110,
}
VALID = {"orders": 71, "payments": 273, "customers": 9, "products": 110}
COLUMNS = """SELECT table_name, column_name, column_type, is_nullable, column_key
             FROM information_schema.columns
             WHERE table_schema = DATABASE() ORDER BY table_name, ordinal_position"""


def nulls(tables):
    return Counter(
        (table, index)
        for table, rows in tables.items()
        for row in rows
        for index, v in enumerate(row)
        if v is None
    )


@pytest.fixture(scope="module")
def real(shared_database, test_data):
    shared_database.reset()
    shared_database.seed((test_data / "classicmodels-azure-samples.sql").read_bytes())
    return shared_database.rows(), shared_database.run(COLUMNS)


def test_the_real_dump_loads_whole(real):
    tables, _ = real
    assert {table: len(rows) for table, rows in tables.items()} == ROWS
    assert sum(amount for *_, amount in tables["payments"]) == Decimal("8853839.23")


@pytest.mark.parametrize(
    "file", ["mysqlsampledatabase.sql", "classicmodels-current-edition.sql", "classicmodels-phpmyadmin.sql"]
)
def test_every_edition_gives_the_same_rows(real, database, test_data, file):
    database.seed((test_data / file).read_bytes())
    assert database.rows() == real[0]


def test_generated_data_has_the_real_columns_and_null_counts(real, database):
    assert database.seed("generated") == "generated (8 tables, 3,864 rows)"
    assert database.run(COLUMNS) == real[1]
    assert nulls(database.rows()) == nulls(real[0])


def test_generated_data_scales_and_keeps_its_foreign_keys(database):
    database.seed("generated:2")
    tables = database.rows()
    assert {table: len(rows) / 2 for table, rows in tables.items()} == ROWS
    assert {table: sum(None not in row for row in tables[table]) / 2 for table in VALID} == VALID
    assert database.run("SELECT MIN(orderDate), MAX(orderDate) FROM orders") == [
        (date(2003, 1, 6), date(2005, 5, 31))
    ]
    keys = database.run("""SELECT table_name, column_name, referenced_table_name, referenced_column_name
        FROM information_schema.key_column_usage WHERE referenced_table_schema = DATABASE()""")
    assert len(keys) == 8
    for child, column, parent, key in keys:
        assert not database.run(f"SELECT 1 FROM {child} WHERE {column} NOT IN (SELECT {key} FROM {parent})")


def test_generated_values_are_the_kind_that_pipelines_damage():
    values = {value for rows in generated.Company(0).tables().values() for row in rows for value in row}
    assert {"NA", "04101", "Montréal", "O'Dea"} <= values
    assert any("\r\n" in value for value in values if isinstance(value, str))


def test_generated_data_is_the_same_everywhere():
    script = b"".join(sql for _, sql in generated.statements(2))
    assert hashlib.sha256(script).hexdigest()[:16] == "46b2b28d489bb957"
