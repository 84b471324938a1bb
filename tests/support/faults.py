"""Things that happen to a running lab."""

import json
import os
import socket
from contextlib import ExitStack, contextmanager, suppress

import psutil


def kill(lab, *titles):
    """kill -9 the lab's processes whose command line holds one of `titles`."""
    victims = []
    for process in lab.processes():
        with suppress(psutil.Error):
            if any(title in " ".join(process.cmdline()) for title in titles):
                process.kill()
                victims.append(process)
    assert victims
    psutil.wait_procs(victims, timeout=2)


@contextmanager
def ports_taken(lab):
    settings = json.loads(lab.exports["MWAA_LAB_CONTEXT"])
    addresses = (lab.exports["AWS_ENDPOINT_URL"], lab.outputs["AirflowDNS"], settings["database_port"])
    with ExitStack() as stack:
        for address in addresses:
            stack.enter_context(socket.create_server(("127.0.0.1", int(address.rpartition(":")[2]))))
        yield


def leave_marks(lab):
    """Returns a check that the database and both buckets still hold what the user put there."""
    lab.sql("CREATE TABLE IF NOT EXISTS mine AS SELECT 42 AS answer")
    places = [
        {"Bucket": lab.outputs[name], "Key": "dags/mine.txt"} for name in ("RawDataBucket", "DagsBucket")
    ]
    for place in places:
        lab.client("s3").put_object(**place, Body=b"mine")

    def check():
        assert lab.sql("SELECT answer FROM mine") == ((42,),)
        assert [lab.client("s3").get_object(**place)["Body"].read() for place in places] == [b"mine"] * 2

    return check


def component(lab, name):
    """Airflow's components are forks, with one command line. Each has a session and a log of its own."""
    log = str(lab.local / "logs" / lab.name / f"{name}.log")
    for process in lab.processes():
        with suppress(OSError, psutil.Error):
            if os.getsid(process.pid) == process.pid and log in [file.path for file in process.open_files()]:
                return process
    raise AssertionError(f"no {name} is running")
