import json

from hypothesis import given
from hypothesis import strategies as st

from mwaa_lab.client.logs import Stream, readable


def lines(**record):
    return readable({"timestamp": 0, "message": json.dumps(record)})


def test_a_line_keeps_its_own_fields_and_drops_those_on_every_line():
    (line,) = lines(event="Skipping task.", level="info", reason="no key", dag_id="d", logger="task")
    assert line.endswith(" INFO    Skipping task. reason=no key")


def test_an_error_ends_with_the_exception_that_was_raised_last():
    frames = [{"filename": "a.py", "lineno": 3, "name": "f"}]
    detail = [{"exc_type": kind, "exc_value": "why", "frames": frames} for kind in ("Last", "First")]
    assert lines(event="Task failed", level="error", error_detail=detail)[1:] == [
        "  a.py:3 in f",
        "First: why",
        "  a.py:3 in f",
        "Last: why",
    ]


@given(
    st.text() | st.text().map(lambda text: json.dumps({"event": text})) | st.sampled_from(["1", "[]", "null"])
)
def test_no_line_can_steer_the_terminal(message):
    text = "".join(readable({"timestamp": 0, "message": message}))
    assert not [
        character
        for character in text
        if character != "\t" and (character < " " or "\x7f" <= character <= "\x9f")
    ]


def test_a_stream_gives_each_event_once(aws):
    client, where = aws.client("logs"), {"logGroupName": "reading", "logStreamName": "s"}
    stream = Stream(client, "reading", "s")
    client.create_log_group(logGroupName="reading")
    assert list(stream.read()) == []

    client.create_log_stream(**where)
    now = client.describe_log_streams(logGroupName="reading")["logStreams"][0]["creationTime"]
    for read, written, expected in (
        (lambda: stream.tail(2), "abc", "bc"),
        (stream.read, "de", "de"),
        (stream.read, "f", "f"),
    ):
        client.put_log_events(
            **where, logEvents=[{"timestamp": now, "message": letter} for letter in written]
        )
        assert "".join(event["message"] for event in read()) == expected
