import pytest

from mwaa_lab import dag_files
from mwaa_lab.errors import LabError


def test_a_linked_folder_is_shipped_and_a_broken_link_is_not(tmp_path):
    for folder in ("dags", "library"):
        (tmp_path / folder).mkdir()
    (tmp_path / "library" / "util.py").write_text("shared")
    (tmp_path / "dags" / "library").symlink_to(tmp_path / "library")
    (tmp_path / "dags" / "old.py").symlink_to(tmp_path / "gone.py")
    assert dag_files.read(tmp_path / "dags") == {"library/util.py": b"shared"}


def test_a_folder_past_the_limit_is_refused_before_it_is_read(tmp_path):
    with (tmp_path / "export.csv").open("wb") as file:
        file.truncate(dag_files.MAX_FOLDER_MB * 10**6 + 1)
    with pytest.raises(LabError, match="more than 200 MB"):
        dag_files.read(tmp_path)


def test_a_helper_is_known_by_an_import_and_not_by_prose():
    source = b"""'''Reads
from a table, to
import rows (all of them).'''
import one, two.part as alias  # why
from three.part import name\r
def task():
    import four
"""
    assert dag_files.imported([source]) == {"one.py", "two.py", "three.py", "four.py"}
