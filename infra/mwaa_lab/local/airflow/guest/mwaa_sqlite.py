"""Runs in Airflow's own Python. Makes SQLite, with its one writer at a time, do for MWAA's PostgreSQL."""

import asyncio
import functools
from typing import Any

CONNECT_ARGS = {"timeout": 60}


def audit_off_the_event_loop() -> None:
    """Airflow writes its audit log on the webserver's event loop.

    If another request holds the write lock, that one needs the loop in order to commit, and neither moves.
    """
    from airflow.api_fastapi.logging import decorators

    on_the_loop = decorators.action_logging

    def action_logging(event: str | None = None) -> Any:
        log_action = on_the_loop(event)

        @functools.wraps(log_action)
        async def in_a_thread(**arguments: Any) -> None:
            await arguments["request"].body()  # read on this loop; the request then keeps it
            await asyncio.to_thread(asyncio.run, log_action(**arguments))

        return in_a_thread

    decorators.action_logging = action_logging
