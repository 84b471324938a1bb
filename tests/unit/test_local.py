"""Local mode's small parts."""

import os
import socket
import subprocess
import sys

import pytest

from mwaa_lab import image, tools
from mwaa_lab.local import processes
from mwaa_lab.local.ports import free_port


def test_an_interrupted_download_is_made_again_from_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(tools.platformdirs, "user_cache_path", lambda *_, **__: tmp_path)

    def cut_off(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tools.cached("tool", "1", cut_off)
    folder = tools.cached("tool", "1", lambda folder: (folder / "whole").touch())
    assert [file.name for file in folder.glob("[!.]*")] == ["whole"]
    assert tools.cached("tool", "1", cut_off) == folder


def test_a_port_is_kept_unless_it_is_taken():
    port = free_port()
    assert free_port(port) == port
    with socket.create_server(("127.0.0.1", port)):
        assert free_port(port) != port


def test_only_a_folders_own_processes_are_killed_whatever_their_ids(tmp_path):
    def sleeper(variables):
        return subprocess.Popen(
            [sys.executable, "-c", "input()"], env=os.environ | variables, stdin=subprocess.PIPE
        )

    ours = sleeper(processes.marking(tmp_path / "lab" / "airflow"))
    others = [sleeper(processes.marking(tmp_path / "lab-2")), sleeper({})]
    processes.kill(tmp_path / "lab")
    assert ours.poll() is not None
    for other in others:
        other.communicate(b"\n")
        assert other.returncode == 0


def test_the_rebuilt_image_has_the_versions_of_aws_own(test_data):
    def listed(name):
        found = image.versions(test_data / f"mwaa-3.3.1-{name}.txt")
        return {package.lower().replace("_", "-"): version for package, version in found.items()}

    ours, real = image.versions(image.packages()), listed("preinstalled")
    assert {name for name in ours.keys() & real.keys() if ours[name] != real[name]} <= set(image.REFRESHED)
    assert len(ours.keys() & real.keys()) > 0.95 * max(len(ours), len(real))
    assert image.versions(image.CONSTRAINTS).items() <= listed("constraints").items()
