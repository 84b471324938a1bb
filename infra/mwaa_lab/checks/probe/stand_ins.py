"""Stands in for the deployment while DAG files are imported, and notes what they ask of it."""

import socket
import sys
import traceback
from collections.abc import Mapping
from typing import Any

from airflow.sdk.exceptions import ErrorType
from airflow.sdk.execution_time import comms, task_runner

from .finding import Finding
from .home import innermost

MOVE_INTO_A_TASK = "Move that work into a task. Airflow runs a file's top level every 30 seconds."

noticed: list[Finding] = []
"""What was asked for since this was last cleared."""


class NoNetwork(BaseException):
    """Not an Exception, so that no client library retries."""


def _notice(action: str, fix: str) -> None:
    if place := innermost(traceback.extract_stack()):
        noticed.append(Finding(*place, f"It {action} every time Airflow parses the file.", fix, "warning"))


class _Supervisor:
    """Answers as the DAG processor does, with the variables that the stack would set."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self.variables = variables

    def send(self, msg: object) -> object:
        if isinstance(msg, comms.GetVariable):
            template = "{{ var.value." + msg.key + " }}"
            _notice(f"reads the variable {msg.key!r}", f'Read it inside a task, or pass "{template}".')
            if msg.key in self.variables:
                return comms.VariableResult(key=msg.key, value=self.variables[msg.key])
            return comms.ErrorResponse(error=ErrorType.VARIABLE_NOT_FOUND)
        if isinstance(msg, comms.GetConnection):
            _notice(f"reads the connection {msg.conn_id!r}", "Pass its id, and open it inside a task.")
            return comms.ErrorResponse(error=ErrorType.CONNECTION_NOT_FOUND)
        if isinstance(msg, comms.GetVariableKeys):
            _notice("lists the variables", MOVE_INTO_A_TASK)
            keys = [key for key in self.variables if key.startswith(msg.prefix or "")]
            return comms.VariableKeysResult(keys=keys, total_entries=len(keys))
        return None


def _refuse_network(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "socket.connect" and arguments[0].family != socket.AF_UNIX:
        host = arguments[1][0]
    elif event == "socket.getaddrinfo" and arguments[0] != socket.gethostname():  # Airflow looks up its own.
        host = arguments[0]
    else:
        return
    _notice(f"connects to {host}", MOVE_INTO_A_TASK)
    raise NoNetwork(f"check does not connect to {host}")


def install(variables: Mapping[str, str]) -> None:
    task_runner.SUPERVISOR_COMMS = _Supervisor(variables)  # type: ignore[assignment]
    sys.addaudithook(_refuse_network)
