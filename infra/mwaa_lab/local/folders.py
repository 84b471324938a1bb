"""Where local mode keeps its files."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Folders:
    root: Path

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def tls(self) -> Path:
        return self.root / "tls"

    @property
    def scratch(self) -> Path:
        return self.root / "tmp"

    @property
    def running_lock(self) -> Path:
        """Held by the emulator for as long as it lives, however it ends."""
        return self.root / "emulator.lock"

    def airflow_home(self, environment: str) -> Path:
        return self.root / "airflow" / environment

    def database(self, instance: str) -> Path:
        return self.root / "mysql" / instance
