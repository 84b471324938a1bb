"""Made-up data in classicmodels' shape: N companies, each with the real row counts and NULL counts."""

import io
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from random import Random
from typing import Any, TypeVar

from pymysql.converters import escape_item

from mwaa_lab.handlers.seeding import schema
from mwaa_lab.handlers.seeding.splitter import Statement, split

Row = tuple[Any, ...]
T = TypeVar("T")

FIRST_DAY, LAST_DAY = date(2003, 1, 6), date(2005, 5, 31)
# City, state, country, postal code, dialling code, territory. "NA" and leading zeros trip up readers.
PLACES = [
    ("Portland", "ME", "USA", "04101", "1", "NA"),
    ("Montréal", "Québec", "Canada", "H2Y 1C6", "1", "NA"),
    ("São Paulo", "SP", "Brazil", "01310-100", "55", "LATAM"),
    ("Ōsaka", "Kansai", "Japan", "530-0001", "81", "APAC"),
    ("Görlitz", "Sachsen", "Germany", "02826", "49", "EMEA"),
    ("Tromsø", "Troms", "Norway", "9008", "47", "EMEA"),
    ("Darwin", "NT", "Australia", "0800", "61", "APAC"),
]
FIRST_NAMES = [
    "Aiko",
    "Björn",
    "Chloé",
    "Dev",
    "Esi",
    "Farid",
    "Grace",
    "Inés",
    "Jonas",
    "Łucja",
    "Mei",
    "Zoë",
]
LAST_NAMES = ["Åberg", "Banda", "Çelik", "Dvořák", "Ito", "Muñoz", "Nguyễn", "O'Dea", "Rao", "Weiß", "Young"]
STREETS = ["Mill Lane", "Rue du Marché", "Hafenstraße", "Avenida São João", "Station Road", "Kirkegata"]
SHOPS = ["Hobbies", "Miniatures, Ltd.", "& Daughters", "Toy Cupboard", "Scale Works"]
JOBS = ["Account Manager", "Account Manager", "Account Manager", "Regional Lead", "Buyer"]
LINES = ["Airships", "Buses", "Ferries", "Racing Cars", "Scooters", "Tractors", "Trams"]
MODELS = ["Albatross", "Comète", "Drifter", "Föhn", "Kestrel", "Meridian", "Pioneer", "Zéphyr"]
VENDORS = ["Tinplate Union", "Atelier Minuscule", "Kleinguß Werke", "Pocket Foundry"]
FINISHES = [
    "Enamel paint; rubber tyres.",
    'Comes on a 6" oak stand.',
    "Brass fittings.\r\nNot for under-threes.",
]
COMMENTS = [
    "Deliver to the side door; the front is being painted.",
    'The buyer wrote "fragile" twice, so use double boxes.',
    "Ring first.\nThe café next door takes parcels.",
    "Two invoices, please:\r\none for the shop, one for the museum.",
    "Paperwork is in sales\\north, under the owner's name.",
]


def statements(scale: int) -> Iterator[Statement]:
    """A script like a dump's. The same scale always gives the same one."""
    yield from split(io.BytesIO(schema.TABLES + b"SET foreign_key_checks = 0, autocommit = 0;").read)
    for number in range(scale):
        for table, rows in Company(number).tables().items():
            values = ",".join(f"({','.join(escape_item(value, 'utf8mb4') for value in row)})" for row in rows)
            yield Statement(0, f"INSERT INTO {table} VALUES {values}".encode())
        yield Statement(0, b"COMMIT")


class Company:
    """One self-contained copy of the sample's shape. Its keys follow on from the company's before it."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.random = Random(number)

    def tables(self) -> dict[str, list[Row]]:
        offices, lines = list(self._offices()), list(self._product_lines())
        employees, products = list(self._employees(offices)), list(self._products(lines))
        customers = list(self._customers(employees))
        orders = list(self._orders(customers))
        return {
            "offices": offices,
            "employees": employees,
            "customers": customers,
            "payments": sorted(self._payments(customers)),
            "productlines": lines,
            "products": products,
            "orders": orders,
            "orderdetails": sorted(self._order_details(orders, products)),
        }

    def _offices(self) -> Iterator[Row]:
        for index, key in enumerate(self._keys(1, 7)):
            city, state, country, postal_code, dialling, territory = PLACES[index]
            floor = f"Floor {index}" if index >= 2 else None
            region = state if index < 4 else None
            yield (
                str(key),
                city,
                self._phone(dialling),
                self._street(),
                floor,
                region,
                country,
                postal_code,
                territory,
            )

    def _employees(self, offices: Sequence[Row]) -> Iterator[Row]:
        keys = self._keys(1001, 23)
        for index, key in enumerate(keys):
            boss, job = (keys[(index - 1) // 5], self._any(JOBS)) if index else (None, "Director")
            contact = f"{self.random.randrange(1000):04}", f"staff{key}@example.com"
            yield (
                key,
                self._any(LAST_NAMES),
                self._any(FIRST_NAMES),
                *contact,
                offices[index % 7][0],
                boss,
                job,
            )

    def _customers(self, employees: Sequence[Row]) -> Iterator[Row]:
        # A row's rank decides its NULLs. The ranges overlap so that exactly 9 rows have none.
        for key, rank in self._ranked(self._keys(101, 122)):
            city, state, country, postal_code, dialling, _ = self._any(PLACES)
            owner, served = self._any(LAST_NAMES), not 91 <= rank < 113
            yield (
                *(key, f"{owner} {self._any(SHOPS)}", owner, self._any(FIRST_NAMES), self._phone(dialling)),
                *(self._street(), None if rank < 100 else f"Unit {rank - 99}", city),
                *(None if 30 <= rank < 103 else state, None if 60 <= rank < 67 else postal_code, country),
                self._any(employees)[0] if served else None,
                self._money(100, 2000) * 100 if served else 0,
            )

    def _payments(self, customers: Sequence[Row]) -> Iterator[Row]:
        for key in self._keys(1, 273):
            day = FIRST_DAY + timedelta(self.random.randrange((LAST_DAY - FIRST_DAY).days))
            yield self._any(customers)[0], f"{key:08}", day, self._money(500, 65_000)

    def _product_lines(self) -> Iterator[Row]:
        for line in LINES:
            name = f"{line} {self.number + 1}" if self.number else line
            yield name, f"Scale models of {line.lower()}, sold built and boxed.", None, None

    def _products(self, lines: Sequence[Row]) -> Iterator[Row]:
        for key in self._keys(1, 110):
            name, cost = f"{self.random.randrange(1920, 1990)} {self._any(MODELS)}", self._money(15, 100)
            yield (
                *(f"M{key:06}", name, self._any(lines)[0], self._any(["1:12", "1:24", "1:43", "1:87"])),
                *(self._any(VENDORS), f"A replica of the {name}. {self._any(FINISHES)}"),
                *(self.random.randrange(10_000), cost, cost + self._money(15, 100)),
            )

    def _orders(self, customers: Sequence[Row]) -> Iterator[Row]:
        # 80 orders have a comment. 14 are not shipped, 9 of them with one, which leaves 71 with no NULL.
        for index, (key, rank) in enumerate(self._ranked(self._keys(10_001, 326))):
            day = FIRST_DAY + (LAST_DAY - FIRST_DAY) * index // 325
            waiting = 71 <= rank < 85
            yield (
                *(key, day, day + timedelta(self.random.randint(7, 10))),
                None if waiting else day + timedelta(self.random.randint(1, 6)),
                self._any(["Cancelled", "In Process", "On Hold"]) if waiting else "Shipped",
                self._any(COMMENTS) if rank < 80 else None,
                self._any(customers)[0],
            )

    def _order_details(self, orders: Sequence[Row], products: Sequence[Row]) -> Iterator[Row]:
        for order, rank in self._ranked(orders):
            # Pairs of orders differ from 9 lines by opposite amounts, and 62 get one more: 2,996 in all.
            lines = 9 + rank // 2 % 9 * (-1) ** rank + (rank < 62)
            for line, (code, *_, price) in enumerate(self.random.sample(products, lines), start=1):
                yield order[0], code, self.random.randint(10, 60), price - self._money(0, 10), line

    def _keys(self, first: int, count: int) -> range:
        return range(first + self.number * count, first + (self.number + 1) * count)

    def _ranked(self, items: Sequence[T]) -> Iterator[tuple[T, int]]:
        return zip(items, self.random.sample(range(len(items)), len(items)), strict=True)

    def _any(self, choices: Sequence[T]) -> T:
        return self.random.choice(choices)

    def _money(self, low: int, high: int) -> Decimal:
        return Decimal(self.random.randrange(low * 100, high * 100)).scaleb(-2)

    def _phone(self, dialling: str) -> str:
        return f"+{dialling} 555 01{self.random.randrange(100):02}"

    def _street(self) -> str:
        return f"{self.random.randint(1, 240)} {self._any(STREETS)}"
