"""Reads startup.sh without running it: it is written for MWAA's machines, not for this one."""

import re
import subprocess
from pathlib import Path

from mwaa_lab.checks.probe.finding import Finding

FILE = "startup.sh"


def check(project: Path) -> list[Finding]:
    if not (script := _read(project)):
        return []
    result = subprocess.run(["bash", "-n"], input=script, capture_output=True, encoding="utf-8")
    found = re.search(r"line (\d+): (.*)", result.stderr)
    if not (result.returncode and found):
        return []
    return [Finding(FILE, int(found[1]), f"bash: {found[2]}", "Correct it. MWAA runs the script with bash.")]


def exports(project: Path) -> dict[str, str]:
    """The variables that the script exports, which reach DAG files. Their values are not expanded."""
    assignments = re.findall(
        r"""^\s*export (\w+)=(?:"([^"]*)"|'([^']*)'|(\S*))""", _read(project), re.MULTILINE
    )
    return {name: "".join(value) for name, *value in assignments}


def _read(project: Path) -> str:
    """Empty if it is missing or is not UTF-8, which the synth reports."""
    try:
        return (project / FILE).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError):
        return ""
