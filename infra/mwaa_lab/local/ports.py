"""Free ports on loopback."""

import socket


def free_port(preferred: int = 0) -> int:
    """`preferred` if nothing listens there, so that addresses outlast a restart; else any free port."""
    try:
        with socket.create_server(("127.0.0.1", preferred)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        if not preferred:
            raise
        return free_port()
