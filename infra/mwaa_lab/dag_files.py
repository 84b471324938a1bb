"""Which of a project's files are shipped to Airflow. Deploys, `sync` and `status` all ask here."""

import os
from pathlib import Path

from mwaa_lab.errors import LabError
from mwaa_lab.handlers.buckets.dags import STACK_FOLDER

LEFTOVERS = (".pyc", ".pyo", "~", ".swp", ".orig", "#", ":Zone.Identifier")


def is_shipped(name: str) -> bool:
    """Whether a file or folder of this name is. Hidden ones, such as .env, stay at home."""
    if name.startswith("."):
        return name == ".airflowignore"
    return name not in {"__pycache__", "Thumbs.db"} and not name.endswith(LEFTOVERS)


def read(folder: Path) -> dict[str, bytes]:
    """The contents of the shipped files, by their path inside `folder`."""
    if (folder / STACK_FOLDER).exists():
        raise LabError(f"The stack keeps its own files in {STACK_FOLDER}. Rename {folder / STACK_FOLDER}.")
    files = {}
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = filter(is_shipped, folders)
        for path in (Path(parent, name) for name in filter(is_shipped, names)):
            if path.is_file():
                files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return dict(sorted(files.items()))
