"""The Python environment that a local Airflow runs in."""

from pathlib import Path

from mwaa_lab import image
from mwaa_lab.errors import LabError


def install(requirements: bytes, home: Path, log: Path) -> Path:
    """As on MWAA, a failure is only logged, and Airflow starts without the packages."""
    file = home / "requirements.txt"
    file.write_bytes(requirements)
    try:
        environment = image.environment(file, home)
    except LabError as error:
        log.write_text(f"{error}\nERROR: pip installation exited with a non-zero error code.\n")
        return image.environment(None)
    log.write_text(f"Successfully installed {' '.join(image.added(environment))}\n")
    return environment
