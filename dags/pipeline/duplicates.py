"""Finds the rows of a Parquet file that repeat an earlier one. What does not fit in memory goes to disk."""

import errno
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.files import Parquet

MEMORY_BYTES = 128 << 20
BATCH_ROWS = 1 << 18


class RowSet:
    """Row numbers, at one bit for each row of the file."""

    def __init__(self, rows: int) -> None:
        self._bits = np.zeros(rows // 8 + 1, np.uint8)

    def add(self, rows: NDArray[Any]) -> None:
        np.bitwise_or.at(self._bits, rows >> 3, (1 << (rows & 7)).astype(np.uint8))

    def mask(self, first: int, count: int) -> NDArray[np.bool_]:
        bits = np.unpackbits(self._bits[first // 8 : (first + count) // 8 + 1], bitorder="little")
        return bits[first % 8 :][:count].view(bool)


def find(file: Parquet, key: Sequence[int], not_null: Sequence[int]) -> RowSet:
    """Among rows with no NULL in the `not_null` columns, those whose `key` an earlier one has, byte for byte.

    A hash picks the suspects, and only those are compared by value.
    """
    import duckdb  # most tables have a unique key and never get here

    types = file.schema.types
    # Columns go by position, so that no name reaches the SQL.
    source = f"read_parquet($path) AS file({', '.join(f'c{index}' for index in range(len(types)))})"
    eligible = " AND ".join([*(f"c{index} IS NOT NULL" for index in not_null), "true"])
    every = [f"c{index}" for index in key]
    narrow = [f"c{index}" for index in key if types[index] not in (pa.string(), pa.binary())]
    signs = [f"signbit(c{index})" for index in key if pa.types.is_floating(types[index])]  # -0.0 equals 0.0
    path = {"path": str(file.path)}
    config: dict[str, Any] = {
        "memory_limit": f"{MEMORY_BYTES + 8 * file.oversize()}B",
        "threads": 2,
        "temp_directory": str(file.path.with_name("spill")),
        "preserve_insertion_order": False,
        "autoinstall_known_extensions": False,
    }
    found = RowSet(file.rows)
    try:
        with duckdb.connect(config=config) as db:
            # Numbers and dates are quicker to read than text, and usually tell rows apart on their own.
            for columns in (narrow, every) if narrow and narrow != every else (every,):
                digest = f"hash({', '.join(columns)})"
                db.execute(
                    f"""CREATE OR REPLACE TABLE repeated AS
                    SELECT {digest} AS digest, count(*) AS n FROM {source} GROUP BY digest HAVING n > 1""",
                    path,
                )
                if (db.execute("SELECT sum(n) FROM repeated").fetchall()[0][0] or 0) <= file.rows // 4:
                    break
            db.execute(
                f"""CREATE TABLE suspects AS SELECT file_row_number AS n, {", ".join(every)} FROM {source}
                WHERE {eligible} AND {digest} IN (SELECT digest FROM repeated)""",
                path,
            )
            repeats: Any = db.sql(
                f"""SELECT n FROM suspects
                ANTI JOIN (SELECT min(n) AS n FROM suspects GROUP BY {", ".join(every + signs)}) USING (n)"""
            )
            for batch in repeats.to_arrow_reader(BATCH_ROWS):
                found.add(np.from_dlpack(batch.column(0)))
    except (duckdb.Error, OSError) as error:
        if "No space left" in str(error) or "max_temp_directory_size" in str(error):
            raise OSError(errno.ENOSPC, str(error)) from error
        raise
    return found
