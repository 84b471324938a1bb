import io
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mwaa_lab.handlers.seeding import dump, splitter
from mwaa_lab.handlers.seeding.splitter import DumpError, split

TRICKY = [
    b";",
    b"$$",
    b"//",
    b"'",
    b'"',
    b"`",
    b"\\",
    b"-- ",
    b"#",
    b"/*",
    b"*/",
    b"\n",
    b"\r",
    b"\xff",
    b"\0",
]
TRICKY += [b"\nDELIMITER ;\n", b"a", b" "]
texts = st.lists(st.sampled_from(TRICKY), max_size=6).map(b"".join)


def backslashed(text, quote):
    return quote + text.replace(b"\\", b"\\\\").replace(quote, b"\\" + quote) + quote


def doubled(text, quote):
    return quote + (text if quote == b"`" else text.replace(b"\\", b"\\\\")).replace(quote, quote * 2) + quote


tokens = st.one_of(
    st.sampled_from([b"a", b"1--1", b"4/2", b"/*!40101 x */", b"/*+ hint */", b"a$b", b"\xc3\xa9", b"(\n)"]),
    st.builds(backslashed, texts, st.sampled_from([b"'", b'"'])),
    st.builds(doubled, texts, st.sampled_from([b"'", b'"', b"`"])),
)
comments = st.one_of(
    st.just(b""),
    texts.map(lambda text: b"/* " + text.replace(b"*/", b"* /") + b" */"),
    st.builds(
        lambda mark, text: mark + text.replace(b"\n", b"").replace(b"\r", b"") + b"\n",
        st.sampled_from([b"#", b"-- ", b"--\t"]),
        texts,
    ),
)
delimiters = st.sampled_from([b";", b";;", b"$$", b"//", b"|"])


def pieces(script, size):
    """Splits a script that arrives at most `size` bytes at a time."""
    stream = io.BytesIO(script)
    return list(split(lambda _: stream.read(size)))


def outcome(script, size):
    try:
        return pieces(script, size)
    except DumpError as error:
        return error.line, str(error)


@settings(max_examples=150)
@given(
    st.lists(st.tuples(comments, delimiters, st.lists(tokens, min_size=1, max_size=4)), max_size=4),
    st.integers(1, 50),
)
def test_a_script_splits_into_the_statements_it_was_built_from(parts, size):
    script, expected = b"", []
    for comment, delimiter, words in parts:
        script += b"delimiter " + delimiter + b"\r\n" + comment
        expected.append((script.count(b"\n") + 1, b" ".join(words)))
        script += b" ".join(words) + b" " + comment + delimiter + comment + b"\n"
    assert pieces(script, size) == expected


def fuzz(examples):
    words = [
        *TRICKY,
        b"/*!",
        b"123456",
        b"--",
        b"-",
        b"/",
        b"DELIMITER ",
        b"CREATE TABLE t",
        b"USE ",
        b"t.",
        b"(",
    ]
    words += [b"INSERT INTO t VALUES ", b"DEFINER=", b"SET ", b"\xef\xbb\xbf", b"\x1f\x8b", b" " * 40]
    noise = st.lists(st.sampled_from(words) | st.binary(max_size=2), max_size=30).map(b"".join)

    @settings(max_examples=examples)
    @given(noise, st.integers(1, 9))
    def check(script, size):
        assert outcome(script, size) == outcome(script, len(script) + 1)
        try:
            loaded = list(dump.statements(io.BytesIO(script), "noise.sql"))
        except ValueError as error:
            loaded = str(error).startswith("noise.sql")
        assert loaded

    check()


def test_noise_splits_alike_however_it_arrives_and_loads_or_is_refused_by_name():
    fuzz(300)


@pytest.mark.soak
def test_much_more_noise():
    fuzz(50_000)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (b"a/* ; */b;;; -- c;", [b"a b"]),
        (b"a;--\nb;--", [b"a", b"b"]),
        (b"-- old Mac\ra;\r", [b"a"]),
        (b"/*M!999999\\- sandbox */\n/*!999999\\- sandbox */\na;", [b"a"]),
        (b"\xef\xbb\xbfa;\n\xef\xbb\xbfb;", [b"a", b"b"]),
        (b"DELIMITER $$\nBEGIN a; END$$\nDELIMITER ;\nb;", [b"BEGIN a; END", b"b"]),
        (b"CREATE TABLE t (\ndelimiter CHAR(1));", [b"CREATE TABLE t (\ndelimiter CHAR(1))"]),
        (b"DELIMITER '//'\na//\nDELIMITER ;", [b"a"]),
    ],
)
def test_known_forms(script, expected):
    assert [sql for _, sql in pieces(script, 100)] == expected


def test_memory_does_not_grow_with_the_dump():
    row = b"INSERT INTO t VALUES ('" + b"x" * 100_000 + b"');\n"
    blocks = iter([row * 10] * 30)
    tracemalloc.start()
    count = sum(1 for _ in split(lambda _: next(blocks, b"")))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 300
    assert peak < 5_000_000


def test_a_quote_that_never_closes_is_refused_without_reading_on(monkeypatch):
    monkeypatch.setattr(splitter, "MAX_STATEMENT_BYTES", 2_000_000)
    stream = io.BytesIO(b"a;\nb '" + b"x" * 9_000_000)
    with pytest.raises(DumpError, match="over 2 MB, or a quote") as refused:
        list(split(stream.read))
    assert refused.value.line == 2
    assert stream.tell() < 4_000_000
