"""Prints the rows of `sql` and `query`. Values arrive as text, so that printing cannot round them."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Annotated, Literal, NamedTuple

import typer

Csv = Annotated[bool, typer.Option("--csv", help="Print CSV, with every value exact.")]
Spreadsheet = Annotated[
    bool, typer.Option("--spreadsheet", help="Print CSV in which Excel takes no text for a formula.")
]
Limit = Annotated[
    int | None, typer.Option(min=1, help="The most rows to print. Default: 1000 in a table, otherwise all.")
]

TABLE_ROWS = 1000
WIDEST_PADDING = 60

Style = Literal["table", "csv", "json", "spreadsheet"]
Row = Sequence[str | None]


class Column(NamedTuple):
    name: str
    kind: Literal["text", "number", "json"]


class Printer:
    def __init__(self, *, csv: bool, json: bool, spreadsheet: bool, limit: int | None) -> None:
        flags: dict[Style, bool] = {"csv": csv, "json": json, "spreadsheet": spreadsheet}
        chosen = [style for style, given in flags.items() if given]
        if len(chosen) > 1:
            raise typer.BadParameter(f"choose one of --{chosen[0]} and --{chosen[1]}")
        self.style: Style = chosen[0] if chosen else "table"
        self.limit = limit or (None if chosen else TABLE_ROWS)

    def print(self, columns: Sequence[Column], rows: Iterable[Row]) -> None:
        from mwaa_lab.cli import console

        lines = {"table": _table, "csv": _csv, "json": _json, "spreadsheet": _spreadsheet}[self.style]
        rows = iter(rows)
        if columns or self.style == "json":
            # As bytes, so that neither the locale nor Windows' line ends can change a value.
            sys.stdout.buffer.writelines(map(str.encode, lines(columns, islice(rows, self.limit))))
            sys.stdout.buffer.flush()
        if next(rows, None) is not None:
            console.warn(f"Cut short at {self.limit:,} rows. --limit gives more.")


def _table(columns: Sequence[Column], rows: Iterable[Row]) -> Iterator[str]:
    from rich.cells import cell_len

    lines = [[_visible(value) for value in row] for row in ([column.name for column in columns], *rows)]
    widths = [min(max(map(cell_len, cells)), WIDEST_PADDING) for cells in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        padded = []
        for cell, width, column in zip(line, widths, columns, strict=True):
            padding = " " * (width - cell_len(cell))
            padded.append(padding + cell if column.kind == "number" else cell + padding)
        yield "  ".join(padded).rstrip() + "\n"


def _visible(value: str | None) -> str:
    """A line break would break the row, and an escape code would drive the terminal."""
    if value is None:
        return "NULL"
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], value)


def _csv(columns: Sequence[Column], rows: Iterable[Row]) -> Iterator[str]:
    # By hand, because before Python 3.12 the csv module writes NULL and the empty string alike.
    def field(value: str | None) -> str:
        plain = value is None or re.fullmatch(r'[^",\r\n]+', value)
        return value or "" if plain else '"' + str(value).replace('"', '""') + '"'

    yield ",".join(field(column.name) for column in columns) + "\n"
    for row in rows:
        yield ",".join(map(field, row)) + "\n"


def _spreadsheet(columns: Sequence[Column], rows: Iterable[Row]) -> Iterator[str]:
    def inert(text: str) -> str:
        return "'" + text if re.match(r"\s*[=+\-@]|[\t\r]", text) else text

    def guarded(row: Row) -> Row:
        cells = zip(row, columns, strict=True)
        return [inert(value) if value and column.kind != "number" else value for value, column in cells]

    yield "\ufeff"  # or Excel reads it in the system's code page
    yield from _csv([Column(inert(name), kind) for name, kind in columns], map(guarded, rows))


def _json(columns: Sequence[Column], rows: Iterable[Row]) -> Iterator[str]:
    names: list[str] = []
    for name, _ in columns:
        while name in names:  # a join can give two columns one name, and an object would keep only one
            name += "_"
        names.append(name)
    keys = [json.dumps(name, ensure_ascii=False) for name in names]
    yield "["
    for index, row in enumerate(rows):
        cells = zip(keys, row, columns, strict=True)
        members = ", ".join(f"{key}: {_json_value(value, column)}" for key, value, column in cells)
        yield f"{',' if index else ''}\n  {{{members}}}"
    yield "\n]\n"


def _json_value(value: str | None, column: Column) -> str:
    if value is not None and column.kind == "json":
        return value
    # ZEROFILL pads with zeros, which JSON forbids. Infinity and NaN, which it lacks, stay text.
    if column.kind == "number" and (number := re.fullmatch(r"0*(-?\d[\d.e+-]*)", value or "")):
        return number[1]
    return json.dumps(value, ensure_ascii=False)
