"""Viser's server, closed to other web sites and to Viser's sharing service."""

import contextlib
import http
import io
import ipaddress
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

import viser
import websockets.asyncio.server


class Server(viser.ViserServer):
    open_pages = 0

    def request_share_url(self, verbose: bool = True) -> None:
        """A tunnel would put the robot's controls on the internet."""


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def serve(host: str, port: int) -> Server:
    """Start serving. A browser lets any site it shows open a socket to this port, so check who asks."""
    plain_serve = websockets.asyncio.server.serve

    def guarded_serve(handler: Any, *arguments: Any, process_request: Any, **options: Any) -> Any:
        def admit(connection: Any, request: Any) -> Any:
            asked, origin = request.headers.get("Host", ""), request.headers.get("Origin")
            foreign = origin is not None and urlsplit(origin).netloc != asked
            if foreign or (
                _is_loopback(host) and not _is_loopback(urlsplit(f"//{asked}").hostname)
            ):
                return connection.respond(
                    http.HTTPStatus.FORBIDDEN, "Only this page may connect.\n"
                )
            return process_request(connection, request)

        async def counted(connection: Any) -> None:
            Server.open_pages += 1
            try:
                await handler(connection)
            finally:
                Server.open_pages -= 1

        return plain_serve(counted, *arguments, process_request=admit, **options)

    # Viser has no option for this, nor one that silences its banner.
    with (
        mock.patch.object(websockets.asyncio.server, "serve", guarded_serve),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        return Server(host, port, label="gems_control", verbose=False)
