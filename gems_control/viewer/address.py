"""Where the page is served."""

import errno
import importlib.util
import socket

from gems_description.errors import GemsError, InputError

LOOPBACK = "127.0.0.1"
PORT = 8080


def url(host: str, port: int) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def free_port(host: str = LOOPBACK, port: int | None = None) -> int:
    """`port`, or without one the first free port from 8080. Raises if the page cannot be served."""
    if importlib.util.find_spec("viser") is None:
        raise GemsError("the viewer needs viser: pip install viser")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in range(PORT, PORT + 100) if port is None else [port]:
        try:
            with socket.create_server((host, candidate), family=family) as probe:
                return int(probe.getsockname()[1])
        except (OSError, OverflowError) as error:
            cause = str(error).partition(" (while")[0]
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                break
    raise InputError(f"cannot serve the page at {url(host, candidate)}: {cause}")
