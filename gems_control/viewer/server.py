"""One port for the panel and for Viser's scene, closed to other web sites and to Viser's sharing service."""

import asyncio
import contextlib
import functools
import http
import io
import ipaddress
import json
from collections.abc import Callable
from importlib import resources
from typing import Any, Protocol
from unittest import mock
from urllib.parse import urlsplit

import viser
import websockets.asyncio.server
from websockets.exceptions import ConnectionClosed

PANEL_SOCKET = "/panel"
_VIEW_PERIOD = 0.1  # s
_FILES = {
    "/": ("index.html", "text/html"),
    "/panel.css": ("panel.css", "text/css"),
    "/panel.js": ("panel.js", "text/javascript"),
    "/entries.js": ("entries.js", "text/javascript"),
    "/charts.js": ("charts.js", "text/javascript"),
    "/pad.js": ("pad.js", "text/javascript"),
}

Reply = Callable[[dict[str, Any]], None]
"""Sends a request's outcome to the page that asked. Any thread may call it."""


class Panel(Protocol):
    """What the panel talks to. Both methods run in the server's thread, and must not wait."""

    def view(self) -> dict[str, Any]:
        """All that the panel shows."""

    def handle(self, request: dict[str, Any], reply: Reply) -> None:
        """Take what the user asked for."""


class _Viser(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """A tunnel would put the robot's controls on the internet."""


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Server:
    """Serves from its own thread, from when it is made.

    Attributes:
        viser: Viser's server, for the scene.
        panel: Until this is set, a page says that it is disconnected.
        open_pages: How many sockets are open.
    """

    def __init__(self, host: str, port: int) -> None:
        self.panel: Panel | None = None
        self.open_pages = 0
        self._host = host
        plain_serve = websockets.asyncio.server.serve

        def serve(handler: Any, *arguments: Any, process_request: Any, **options: Any) -> Any:
            return plain_serve(
                functools.partial(self._talk, handler),
                *arguments,
                process_request=functools.partial(self._respond, process_request),
                **options,
            )

        # Viser has no option for more routes, nor one that silences its banner.
        with (
            mock.patch.object(websockets.asyncio.server, "serve", serve),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            self.viser = _Viser(host, port, label="gems_control", verbose=False)

    def _respond(self, visers: Any, connection: Any, request: Any) -> Any:
        """A browser lets any site it shows open a socket to this port, so check who asks."""
        asked = request.headers.get("Host", "")
        origin = request.headers.get("Origin")
        foreign = origin is not None and urlsplit(origin).netloc != asked
        rebound = _is_loopback(self._host) and not _is_loopback(urlsplit(f"//{asked}").hostname)
        if foreign or rebound:
            return connection.respond(http.HTTPStatus.FORBIDDEN, "Only this page may connect.\n")
        response = visers(connection, request)  # None for a socket.
        if response is None:
            return None
        if own := _FILES.get(urlsplit(request.path).path):
            name, kind = own
            text = (resources.files(__package__) / "static" / name).read_text("utf-8")
            response = connection.respond(http.HTTPStatus.OK, text)
            del response.headers["Content-Type"]
            response.headers["Content-Type"] = f"{kind}; charset=utf-8"
            response.headers["Cache-Control"] = "no-cache"
        response.headers["Content-Security-Policy"] = "frame-ancestors 'self'"
        return response

    async def _talk(self, visers: Any, connection: Any) -> None:
        self.open_pages += 1
        try:
            if connection.request.path != PANEL_SOCKET:
                await visers(connection)
            elif self.panel:
                with contextlib.suppress(ConnectionClosed, json.JSONDecodeError):
                    await _serve_panel(connection, self.panel)
        finally:
            self.open_pages -= 1


async def _serve_panel(connection: Any, panel: Panel) -> None:
    """A page asks for each view when it has drawn the last, so that a slow one never falls behind."""
    loop = asyncio.get_running_loop()

    async def send(message: dict[str, Any], delay: float = 0.0) -> None:
        await asyncio.sleep(delay)
        with contextlib.suppress(ConnectionClosed):
            await connection.send(json.dumps(message | {"view": panel.view()}))

    def replier(number: object) -> Reply:
        def reply(outcome: dict[str, Any]) -> None:
            asyncio.run_coroutine_threadsafe(send(outcome | {"answers": number}), loop)

        return reply

    async for text in connection:
        request = json.loads(text)
        if request == "next":
            asyncio.run_coroutine_threadsafe(send({}, _VIEW_PERIOD), loop)
        elif isinstance(request, dict):
            panel.handle(request, replier(request.get("number")))
