"""Gives Airflow a home of its own. It reads these variables on import, which is before any fixture runs."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

_home = tempfile.mkdtemp(prefix="airflow-home-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)

# The developer's own Airflow settings, connections and variables must not reach the tests.
for _name in [name for name in os.environ if name.startswith("AIRFLOW")]:
    del os.environ[_name]

os.environ.update(
    AIRFLOW_HOME=_home,
    AIRFLOW__CORE__DAGS_FOLDER=str(Path(__file__).parents[2] / "dags"),
    AIRFLOW__CORE__LOAD_EXAMPLES="False",
    # No telemetry.
    SCARF_ANALYTICS="false",
    OTEL_SDK_DISABLED="true",
)
