"""app.py as the CDK CLI runs it: in a process of its own, with no credentials."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.templates import Template, write_project

ROOT = Path(__file__).parents[2]


def run(app, project, flags=None, **variables):
    saved = json.loads((project / "cdk.json").read_text())["context"]
    variables |= {"CDK_OUTDIR": str(project / "out"), "CDK_CONTEXT_JSON": json.dumps(saved | (flags or {}))}
    command = [sys.executable, ROOT / app]
    return subprocess.run(
        command, cwd=project, env={"PATH": os.environ["PATH"], **variables}, capture_output=True, text=True
    )


def test_flags_rank_above_the_variable_and_that_above_the_file(tmp_path):
    write_project(tmp_path, name="file", environment_class="mw1.small", max_workers=3)
    variable = json.dumps({"name": "variable", "max_workers": 4})
    result = run("app.py", tmp_path, {"max_workers": "5"}, MWAA_LAB_CONTEXT=variable)
    assert (result.returncode, result.stderr) == (0, "")
    environment = Template(tmp_path / "out" / "variable.template.json").environment
    assert (environment["EnvironmentClass"], environment["MaxWorkers"]) == ("mw1.small", 5)
    assert "missing" not in json.loads((tmp_path / "out" / "manifest.json").read_text())  # No lookups.


def test_a_wrong_setting_gets_one_line_and_no_traceback(tmp_path):
    result = run("app.py", write_project(tmp_path), {"environment_class": "mw1.tiny"})
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert line.startswith("Setting environment_class: 'mw1.tiny' is not allowed. It should be 'mw1.micro', ")


def test_a_region_without_mwaa_is_refused(tmp_path):
    result = run("app.py", write_project(tmp_path), CDK_DEFAULT_REGION="ap-east-2")
    assert (result.returncode, "does not offer MWAA in ap-east-2" in result.stderr) == (1, True)


def test_the_example_adds_a_second_database(default, tmp_path):
    result = run("examples/second_database/app.py", write_project(tmp_path), MWAA_LAB_NAG="1")
    assert result.returncode == 0, result.stderr
    template = Template(tmp_path / "out" / "mwaa-lab.template.json")
    rule, secret = template.id("SecurityGroupIngress", "Crm"), template.id("SecretTargetAttachment", "Crm")
    assert [template[rule]["SourceSecurityGroupId"]] == template.environment["NetworkConfiguration"][
        "SecurityGroupIds"
    ]
    setup = template.id("AirflowSetup")
    assert template[setup]["Connections"][-1]["secret"] == {"Ref": secret}
    assert ("secretsmanager:GetSecretValue", f"<{secret}>") in template.grants(template.role_of(setup))
    assert rule in template.waits_for(template.id("DagUpload"))
    assert template.environment == default.environment
    assert template.beside(template.id("MWAA::Environment")) == set()
