"""Fetches and totals monthly airline passengers, for `my_first_dag`.

`airtravel.csv` holds the years 1958 to 1960 of Series G, international airline passengers in thousands,
from Box and Jenkins, "Time Series Analysis: Forecasting and Control".
"""

import io
from pathlib import Path

from airflow.sdk.exceptions import AirflowFailException

YEARS = ["1958", "1959", "1960"]
MAX_BYTES = 10_000_000
TIMEOUT_SECONDS = 30
# A spreadsheet may write 340.00. Three decimals could be a thousands mark, so they do not pass.
WHOLE_NUMBER = r"([0-9]{1,15})(?:[.,]00?)?"


def fetch(url: str | None) -> bytes:
    """The file at an http(s) or s3 address, or our own when there is no address."""
    url = (url or "").strip()
    if not url:
        return Path(__file__).with_suffix(".csv").read_bytes()
    if url.startswith("s3://"):
        content = _fetch_s3(url)
    elif url.startswith(("http://", "https://")):
        content = _fetch_http(url)
    else:
        raise AirflowFailException(f"airtravel_url is {url!r}. Start it with https://, http:// or s3://.")
    if len(content) > MAX_BYTES:
        raise AirflowFailException(f"airtravel_url names a file of more than {MAX_BYTES:,} bytes, the limit.")
    return content


def _fetch_http(url: str) -> bytes:
    import requests

    with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as reply:
        reply.raise_for_status()
        return bytes(reply.raw.read(MAX_BYTES + 1, decode_content=True))


def _fetch_s3(url: str) -> bytes:
    from airflow.providers.amazon.aws.hooks.s3 import S3Hook
    from botocore.exceptions import ClientError

    bucket, _, key = url.removeprefix("s3://").partition("/")
    try:
        return bytes(S3Hook().get_conn().get_object(Bucket=bucket, Key=key)["Body"].read(MAX_BYTES + 1))
    except ClientError as error:
        raise AirflowFailException(
            f"Cannot read {url}: {error}. Check the address. Airflow's role can read only the stack's own "
            "buckets, so copy the file into the raw bucket, or give a public file by its https address."
        ) from None


def add_totals(content: bytes) -> tuple[str, int]:
    """The file as clean CSV with a `Total` column over the years, and its number of rows."""
    import pandas as pd  # Here, because Airflow imports this module at every parse.

    try:
        text = content.decode("utf-8-sig")
        cells = pd.read_csv(
            io.StringIO(text),
            sep=max(",;\t", key=text.lstrip().partition("\n")[0].count),
            header=None,  # pandas would rename a repeated column, and make an index of surplus ones.
            dtype=str,
            na_filter=False,
            skipinitialspace=True,
        )
    except ValueError as error:
        raise AirflowFailException(
            f"The file is not a table ({str(error).strip()}). Save it as CSV in UTF-8, with the header first."
        ) from None

    cells = cells.map(lambda cell: cell.strip().strip("\"'").strip())
    filled = cells != ""
    cells = cells.loc[filled.any(axis="columns"), filled.any(axis="index")]
    if len(cells) < 2:
        raise AirflowFailException("The file has no figures. It needs a header, then one row a month.")
    header = list(cells.iloc[0])
    # A repeated header, as joined exports have, and a spreadsheet's row of sums would both pass for a month.
    is_month = (cells != header).any(axis="columns") & (cells.iloc[:, 0].str.lower() != "total")
    table = cells[is_month].set_axis(header, axis="columns")

    for year in YEARS:
        if header.count(year) != 1:
            problem = "more than one" if year in header else "no"
            raise AirflowFailException(f"The file has {problem} column {year}. Its header is {header}.")
        figures = table[year].str.extract(f"^{WHOLE_NUMBER}$", expand=False)
        if figures.isna().any():
            row = table[figures.isna()].iloc[0]
            raise AirflowFailException(
                f"Column {year} has {row[year]!r} in the row {row.iloc[0]}. Write a whole number in digits."
            )
        table[year] = figures.astype("int64")

    table["Total"] = table[YEARS].sum(axis="columns")
    return table.to_csv(index=False), len(table)
