from datetime import datetime
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from airflow.sdk.exceptions import AirflowFailException

from tests.support.web import SILENCE, Reply, article, news_error, news_page, playing
from tutorials import news

KEY = "0123456789abcdef"


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(news, "RETRY", news.RETRY.new(backoff_factor=0, retry_after_max=0))


def read(*replies):
    with playing(*replies) as server:
        return news.headlines(server.url, KEY), server.requests


def test_the_key_is_in_the_header_and_not_in_the_address():
    _, [request] = read(news_page([article(1)]))
    assert request.headers["X-Api-Key"] == KEY
    assert KEY not in request.path


def test_pages_are_read_until_all_results_are_in():
    articles = [article(number) for number in range(230)]
    found, sent = read(*(news_page(articles[start : start + 100], 230) for start in (0, 100, 200)))
    assert found == articles
    assert [parse_qs(urlsplit(request.path).query) for request in sent] == [
        {"country": ["us"], "pageSize": ["100"], "page": [page]} for page in "123"
    ]


@pytest.mark.parametrize(
    "end",
    [news_page([], 5000), news_error(426, "maximumResultsReached"), news_error(400, "maximumResultsReached")],
)
def test_an_empty_page_or_the_plans_limit_ends_the_data(end):
    found, sent = read(news_page([article(1)], 5000), end)
    assert (found, len(sent)) == ([article(1)], 2)


def test_withdrawn_articles_are_dropped_and_do_not_end_the_paging():
    withdrawn = article(1, title="[Removed]", url="https://removed.com")
    found, _ = read(news_page([withdrawn, article(2, url=None)], 3), news_page([article(3)], 3))
    assert found == [article(3)]


@pytest.mark.parametrize(
    "busy",
    [
        news_error(429, "rateLimited", **{"Retry-After": "1"}),
        news_error(500, "unexpectedError"),
        Reply(b"<html>Bad gateway</html>", 502),
    ],
)
def test_a_busy_server_is_asked_again(busy):
    found, sent = read(busy, busy, news_page([article(1)]))
    assert (found, len(sent)) == ([article(1)], 3)


def test_a_server_that_stays_busy_fails_the_task_and_leaves_it_to_airflows_retries():
    with (
        playing(news_error(429, "rateLimited")) as server,
        pytest.raises(RuntimeError, match="429 rateLimited"),
    ):
        news.headlines(server.url, KEY)
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (news_error(401, "apiKeyInvalid"), "401 apiKeyInvalid: About apiKeyInvalid"),
        (news_error(401, "apiKeyDisabled"), "401 apiKeyDisabled"),
        (news_error(400, "parameterInvalid"), "400 parameterInvalid"),
        (news_error(200, "apiKeyExhausted"), "200 apiKeyExhausted"),
        (Reply(b"<html>Sign in to the wifi</html>"), "200 OK: The reply is not NewsAPI's JSON"),
        (Reply(b"[]"), "200 OK: The reply is not NewsAPI's JSON"),
        (Reply(status=302, headers={"Location": "/elsewhere"}), "302 Found"),
    ],
)
def test_any_other_error_fails_for_good_after_one_request(reply, message):
    with playing(reply) as server, pytest.raises(AirflowFailException, match=message):
        news.headlines(server.url, KEY)
    assert len(server.requests) == 1


def test_an_error_on_a_later_page_is_not_a_short_success():
    with pytest.raises(AirflowFailException, match="apiKeyDisabled"):
        read(news_page([article(1)], 2), news_error(401, "apiKeyDisabled"))


def test_a_silent_server_times_out(monkeypatch):
    monkeypatch.setattr(news, "TIMEOUT_SECONDS", 0.05)
    with pytest.raises(requests.Timeout):
        read(SILENCE)


@pytest.mark.parametrize("key", ["0123456789\nabcdef", "\u201c0123456789\u201d"])
def test_a_badly_pasted_key_is_refused_without_being_shown(key):
    with playing(news_page([])) as server, pytest.raises(AirflowFailException, match="Paste") as failure:
        news.headlines(server.url, key)
    assert "0123456789" not in str(failure.value)


@pytest.fixture
def database(mysql_server):
    with mysql_server.connect(autocommit=False) as connection, connection.cursor() as cursor:
        cursor.execute("CREATE DATABASE news_test")
        connection.select_db("news_test")
        yield connection
        cursor.execute("DROP DATABASE news_test")


def stored(database):
    database.rollback()
    with database.cursor() as cursor:
        cursor.execute(
            "SELECT author, title, description, url, url_to_image, published_at FROM news ORDER BY url"
        )
        return list(cursor)


def test_a_second_run_updates_articles_and_adds_no_duplicates(database):
    assert news.store(database, [article(1), article(2), article(1)]) == 2
    assert news.store(database, [article(2, title="Corrected"), article(3)]) == 2
    assert [row[1] for row in stored(database)] == ["Headline 1", "Corrected", "Headline 3"]


def test_addresses_that_differ_only_in_case_or_far_in_are_different_articles(database):
    urls = [f"https://example.com/{'x' * 4000}{end}" for end in "aA"]
    news.store(database, [article(1, url=url) for url in urls])
    assert {row[3] for row in stored(database)} == set(urls)


def test_text_stays_text_and_times_are_utc(database):
    title = "100% '); DROP TABLE news; -- %s \\ \U0001f366"
    changes = {
        "author": "",
        "title": title,
        "description": "Cut \ud83c",
        "publishedAt": "2024-04-01T01:00:00+02:00",
    }
    news.store(database, [article(1, **changes), article(2, publishedAt=None)])
    assert stored(database) == [
        ("", title, "Cut ?", "https://example.com/1", None, datetime(2024, 3, 31, 23)),
        (None, "Headline 2", "Story 2", "https://example.com/2", None, None),
    ]
