"""Local Airflow's DAG folder follows the bucket, whatever the bucket goes through."""

import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st

from mwaa_lab.local.airflow.dag_mirror import DagMirror
from mwaa_lab.local.airflow.startup_script import confined
from tests.support.lab import eventually

# Few names, so that a file often takes a folder's place.
paths = st.lists(st.sampled_from("ab"), min_size=1, max_size=3).map("/".join)
trees = st.dictionaries(paths, st.binary(max_size=2), max_size=4).filter(
    lambda tree: not any(other.startswith(f"{path}/") for path in tree for other in tree)
)


@contextmanager
def mirrored(s3):
    """Yields the home, and a function that makes the bucket hold a tree."""
    bucket = uuid.uuid4().hex
    s3.create_bucket(Bucket=bucket)

    def hold(tree):
        earlier = {item["Key"] for item in s3.list_objects_v2(Bucket=bucket).get("Contents", [])}
        for path, content in tree.items():
            s3.put_object(Bucket=bucket, Key=f"dags/{path}", Body=content)
        mirror.wake()  # it may see both trees at once
        for key in earlier - {f"dags/{path}" for path in tree}:
            s3.delete_object(Bucket=bucket, Key=key)
        mirror.wake()

    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "dags").mkdir()
        mirror = DagMirror(s3, bucket, "dags", home, sql=lambda _: None, notices=home / "notices")
        mirror.start()
        try:
            yield home, hold
        finally:
            mirror.stop()


def files(home):
    try:
        found = filter(Path.is_file, home.glob("dags/**/*"))
        return {str(file.relative_to(home / "dags")): file.read_bytes() for file in found}
    except OSError:
        return None  # it changed meanwhile


@settings(max_examples=8)
@example([{"a/b": b"1"}, {"a": b"2"}, {"a/a/b": b""}, {}])
@given(st.lists(trees, min_size=2, max_size=3))
def test_the_folder_comes_to_equal_the_bucket(aws, history):
    with mirrored(aws.client("s3")) as (home, hold):
        for tree in history:
            hold(tree)
            eventually(lambda tree=tree: files(home) == tree, 20)


def test_a_key_that_cannot_be_a_file_is_named_and_holds_nothing_up(aws):
    with mirrored(aws.client("s3")) as (home, hold):
        hold({"a": b"", "a/b": b"", "n" * 300: b"", "z": b""})
        eventually(lambda: len((home / "notices").read_text().splitlines()) == 2, 20)
        assert "'dags/a' in the bucket cannot be a file" in (home / "notices").read_text()
        assert files(home).keys() == {"a/b", "z"}


def test_users_code_cannot_write_there(aws):
    with mirrored(aws.client("s3")) as (home, hold):
        hold({"a/b": b""})
        eventually(lambda: files(home) and not (home / "dags/a/b").stat().st_mode & 0o200, 20)
        written = {
            path: subprocess.run(confined("tee", home / path), input=b"", capture_output=True).returncode == 0
            for path in ("dags/new", "dags/a/b", "beside")
        }
        assert written == {"dags/new": False, "dags/a/b": False, "beside": True}
