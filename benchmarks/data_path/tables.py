"""The benchmark's tables. Each value is a function of the row's number, so each build is the same."""

from dataclasses import dataclass

import duckdb

WORDS = (
    "'customer','order','shipped','warehouse','delayed','invoice','requested','carrier','damaged','credit',"
    "'limit','exceeded','renegotiate','colour','model','replacement'"
)
CHUNK_ROWS = 100_000


def pick(salt, choices):
    return f"CRC32(CONCAT(n * 7919, '{salt}', n)) % {choices}"


def words(count):
    picks = ", ".join(f"ELT(1 + {pick(word, 1009)} % 16, {WORDS})" for word in range(count))
    return f"CONCAT_WS(' ', {picks}, LEFT(SHA1(n), 8))"


def day(offset):
    return f"DATE '2003-01-06' + INTERVAL n DIV 2000 + {offset} DAY"


ORDERS = {
    "orderNumber INT NOT NULL": "n",
    "orderDate DATE NOT NULL": day(0),
    "requiredDate DATE NOT NULL": day(pick("due", 10)),
    "shippedDate DATE": f"IF({pick('unsent', 25)} = 0, NULL, {day(pick('sent', 6))})",
    "status VARCHAR(15) NOT NULL": f"ELT(1 + {pick('status', 3)}, 'Shipped', 'In Process', 'On Hold')",
    "comments TEXT": f"IF({pick('silent', 10)} = 0, NULL, {words(7)})",
    "customerNumber INT NOT NULL": pick("customer", 100_000),
    "amount DECIMAL(10, 2) NOT NULL": f"{pick('amount', 10_000_000)} / 100",
}
NUMBERS = {
    "id BIGINT NOT NULL": "n",
    "sensor INT NOT NULL": pick("sensor", 5000),
    "level SMALLINT": f"NULLIF({pick('level', 50)}, 0)",
    "reading DOUBLE NOT NULL": f"{pick('reading', 10**9)} / 1e3",
}
TEXTS = {"id INT NOT NULL": "n"} | {
    f"text{column} TEXT NOT NULL": f"CONCAT({words(6 + column)}, SHA2(CONCAT(n, {column}), 256))"
    for column in range(8)
}


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, str]
    rows: int
    keyed: bool = False
    repeats: int = 1

    def build(self, cursor):
        """Create the table unless it is there. Without a key, 3% of its rows repeat an earlier one."""
        if cursor.execute("SHOW TABLES LIKE %s", (self.name,)):
            return
        columns = [*self.columns]
        if self.keyed:
            columns[0] += " PRIMARY KEY"
        number = "i" if self.keyed else "IF(i % 100 IN (17, 50, 83), i - 7 - i DIV 200 * 100, i)"
        cursor.execute(f"SET cte_max_recursion_depth = {CHUNK_ROWS}")
        cursor.execute("DROP TABLE IF EXISTS unfinished")
        cursor.execute(f"CREATE TABLE unfinished ({', '.join(columns)})")
        for first in range(0, self.rows, CHUNK_ROWS):
            last = min(first + CHUNK_ROWS, self.rows) - 1
            cursor.execute(
                f"""INSERT INTO unfinished
                WITH RECURSIVE counter (i) AS
                    (SELECT {first} UNION ALL SELECT i + 1 FROM counter WHERE i < {last})
                SELECT {", ".join(self.columns.values())}
                FROM (SELECT {number} AS n FROM counter) AS numbered"""
            )
        cursor.execute(f"RENAME TABLE unfinished TO {self.name}")

    def check(self, cursor, files):
        """Compare each zone's Parquet file with what SQL says that it should hold: a count and a checksum."""
        names = [column.split()[0] for column in self.columns]
        values = ["CAST(reading AS DECIMAL(20, 3))" if name == "reading" else name for name in names]
        digest = f"LEFT(MD5(CONCAT_WS('|', {', '.join(values)})), 15)"
        cursor.execute(
            f"""CREATE TABLE IF NOT EXISTS {self.name}_expected AS
            SELECT COUNT(every) AS n, SUM(every) AS total, COUNT(DISTINCT valid), SUM(DISTINCT valid) FROM (
                SELECT every, IF(complete, every, NULL) AS valid FROM (
                    SELECT CAST(CONV({digest}, 16, 10) AS UNSIGNED) AS every,
                        {" AND ".join(f"{name} IS NOT NULL" for name in names)} AS complete
                    FROM {self.name} LIMIT {self.rows}
                ) AS digests
            ) AS marked"""
        )
        cursor.execute(f"TABLE {self.name}_expected")
        rows, total, valid, valid_total = map(int, cursor.fetchone())
        expected = {
            "bronze": (rows, total),
            "silver": (valid, valid_total),
            "rejected": (rows - valid, total - valid_total),
        }
        sql = f"SELECT count(*), coalesce(sum(('0x' || {digest})::UBIGINT), 0) FROM read_parquet(?)"
        found = {zone: duckdb.execute(sql, [str(path)]).fetchone() for zone, path in files.items()}
        if found != expected or rows != self.rows:
            raise SystemExit(f"Wrong output for {self.name}: {found}, expected {expected}")


TABLES = {
    table.name: table
    for table in [
        Table("small", ORDERS, 326, keyed=True, repeats=3),
        Table("orders", ORDERS, 3_000_000, repeats=3),
        Table("keyed", ORDERS, 3_000_000, keyed=True),
        Table("numbers", NUMBERS, 3_000_000),
        Table("texts", TEXTS, 300_000),
        Table("large", ORDERS, 30_000_000),
    ]
}
