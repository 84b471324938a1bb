"""Local mode's small parts."""

import os
import socket
import subprocess
import sys
import time

import pytest

from mwaa_lab import tools
from mwaa_lab.local import processes
from mwaa_lab.local.ports import free_port
from tests.support.lab import eventually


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


def test_the_cache_loses_only_what_nobody_has_used_for_a_month(tmp_path):
    def user(*names):
        """A process that asks for these folders, and then lives until it is told to end."""
        script = f"""from mwaa_lab import tools
tools.platformdirs.user_cache_path = lambda *_, **__: tools.Path({str(tmp_path)!r})
print([tools.cached(name, "", lambda folder: None) for name in {names}], flush=True)
input()"""
        process = subprocess.Popen(
            [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert process.stdout.readline()
        return process

    def age(name, days):
        [mark] = tmp_path.glob(f"{name}-*/.used")
        os.utime(mark, (time.time() - days * 24 * 3600,) * 2)
        return mark

    user("forgotten", "recent", "wanted", "unmarked").communicate(b"\n")
    running = user("running")
    for name in ("forgotten", "wanted", "running"):
        age(name, 31)
    age("recent", 29)
    age("unmarked", 31).unlink()

    user("new", "wanted").communicate(b"\n")
    running.communicate(b"\n")
    eventually(lambda: not list(tmp_path.glob("forgotten-*/")), 30)
    kept = {folder.parent.name.partition("-")[0] for folder in tmp_path.glob("*/.complete")}
    assert kept == {"new", "recent", "running", "unmarked", "wanted"}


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
