"""Reads headlines from NewsAPI and stores them in MySQL, for `news_api`."""

import hashlib
import itertools
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from typing import Any

import requests
from airflow.sdk.exceptions import AirflowFailException
from requests.adapters import HTTPAdapter
from urllib3 import Retry

Article = dict[str, Any]

TOP_HEADLINES = "https://newsapi.org/v2/top-headlines"
QUERY = {"country": "us", "pageSize": "100"}
WITHDRAWN_URL = "https://removed.com"
TIMEOUT_SECONDS = 30.0
BUSY = {429, *range(500, 600)}
RETRY = Retry(
    status=3,
    status_forcelist=BUSY,
    connect=0,
    read=False,
    other=0,
    backoff_factor=1,
    retry_after_max=60,
    raise_on_status=False,
)

# The id is the address's SHA-256, so an article has the same one in every run.
CREATE_TABLE = """
    CREATE TABLE IF NOT EXISTS news (
        id CHAR(64) PRIMARY KEY,
        author TEXT,
        title TEXT,
        description MEDIUMTEXT,
        url TEXT NOT NULL,
        url_to_image MEDIUMTEXT,
        published_at DATETIME
    ) CHARACTER SET utf8mb4
"""
UPSERT = """
    INSERT INTO news (id, author, title, description, url, url_to_image, published_at)
    VALUES (%s, %s, %s, %s, %s, %s, %s) AS latest
    ON DUPLICATE KEY UPDATE
        author = latest.author, title = latest.title, description = latest.description,
        url_to_image = latest.url_to_image, published_at = latest.published_at
"""


def headlines(url: str, key: str) -> list[Article]:
    """Every article that NewsAPI will deliver, less the withdrawn ones."""
    if not (key.isascii() and key.isprintable()):
        # The HTTP library would refuse it too, but with the key in its message.
        raise AirflowFailException("news_api_key has a character that no key has. Paste the key again.")
    with requests.Session() as session:
        session.headers["X-Api-Key"] = key
        session.mount(url, HTTPAdapter(max_retries=RETRY))
        return [
            article
            for article in _articles(session, url)
            if article.get("url") not in (None, "", WITHDRAWN_URL) and article.get("title") != "[Removed]"
        ]


def _articles(session: requests.Session, url: str) -> Iterator[Article]:
    delivered = 0
    for page in itertools.count(1):
        # A redirect would carry the key to another host.
        reply = session.get(
            url, params={**QUERY, "page": str(page)}, timeout=TIMEOUT_SECONDS, allow_redirects=False
        )
        body = _body(reply)
        if body.get("code") == "maximumResultsReached":  # The plan's limit, not a failure.
            return
        if body.get("status") != "ok":
            code = body.get("code", reply.reason)
            problem = f"NewsAPI answered {reply.status_code} {code}: {body.get('message')}"
            # Airflow retries a task unless it raises AirflowFailException.
            raise RuntimeError(problem) if reply.status_code in BUSY else AirflowFailException(problem)

        yield from body["articles"]
        delivered += len(body["articles"])
        if not body["articles"] or delivered >= body["totalResults"]:
            return


def _body(reply: requests.Response) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(body := reply.json(), dict):
            return body
    return {"message": "The reply is not NewsAPI's JSON."}


def store(connection: Any, articles: Iterable[Article]) -> int:
    """Adds or updates the articles in one transaction on a DB-API connection. Returns their number."""
    rows = {article["url"]: _row(article) for article in articles}
    with closing(connection.cursor()) as cursor:
        cursor.execute(CREATE_TABLE)
        for row in rows.values():
            cursor.execute(UPSERT, row)
    connection.commit()
    return len(rows)


def _row(article: Article) -> tuple[object, ...]:
    # Text that was cut short can end in half an emoji, which UTF-8 cannot hold.
    author, title, description, url, image = (
        text and text.encode(errors="replace").decode()
        for text in map(article.get, ("author", "title", "description", "url", "urlToImage"))
    )
    published = article.get("publishedAt")
    published_utc = (
        datetime.fromisoformat(published).astimezone(UTC).replace(tzinfo=None) if published else None
    )
    return (
        hashlib.sha256(str(url).encode()).hexdigest(),
        author,
        title,
        description,
        url,
        image,
        published_utc,
    )
