"""The user's project folder, and what `up` remembers in it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mwaa_lab.errors import LabError


@dataclass(frozen=True)
class Project:
    root: Path

    @classmethod
    def find(cls) -> "Project":
        """The nearest folder with a cdk.json, from the working directory up."""
        here = Path.cwd()
        for folder in (here, *here.parents):
            if (folder / "cdk.json").is_file():
                return cls(folder)
        raise LabError(f"No cdk.json in {here} or above. Go to a project, or make one: mwaa-lab init DIR")

    @property
    def state(self) -> Path:
        return self.root / ".mwaa-lab"

    def create_state(self) -> None:
        """The folder holds keys and passwords: only its owner may enter it, and git ignores it."""
        self.state.mkdir(exist_ok=True)
        self.state.chmod(0o700)
        (self.state / ".gitignore").write_text("*\n")

    def recall(self, name: str) -> dict[str, Any]:
        file = self.state / f"{name}.json"
        return json.loads(file.read_bytes()) if file.exists() else {}

    def remember(self, name: str, values: dict[str, Any]) -> None:
        self.create_state()
        draft = self.state / f"{name}.json.new"
        draft.touch(mode=0o600)
        draft.write_text(json.dumps(values, indent=2))
        draft.replace(self.state / f"{name}.json")
