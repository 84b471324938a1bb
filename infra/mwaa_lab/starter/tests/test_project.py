import subprocess
import sys
from pathlib import Path


def test_the_project_is_fit_to_deploy() -> None:
    """The settings and the stack are valid, the requirements resolve, and every DAG imports."""
    command = Path(sys.executable).with_name("mwaa-lab")
    check = subprocess.run([command, "check"], cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert check.returncode == 0, check.stdout + check.stderr
