"""The bare emulator with local mode's CloudFormation and MWAA, but no Airflow behind an environment."""

import os
from pathlib import Path
from unittest.mock import Mock

from ministack.app import main

from mwaa_lab.local.emulator import deletion, mwaa, resources
from mwaa_lab.local.folders import Folders

if __name__ == "__main__":
    mwaa.AirflowEnvironment = Mock()
    resources.install()
    deletion.install()
    mwaa.Mwaa(Folders(Path(os.environ["TMPDIR"])))
    main()
