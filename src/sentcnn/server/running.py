"""Listening, and running the application on Uvicorn until a signal ends it."""

import gc
import os
import signal
import socket
import sys

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from sentcnn.errors import InputError
from sentcnn.server.access import Access

MAX_HEAD_BYTES = 2**16  # the request line and the headers
SECONDS_TO_FINISH = 25  # Kubernetes waits for 30
_SECONDS_IDLE = 75  # longer than a load balancer's usual 60, so that it is the one to hang up


def listen(host: str, port: int, access: Access) -> socket.socket:
    """A listening socket. Port 0 is any free one."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise InputError(
            f'There is no address for the host "{host}". Give one such as 127.0.0.1 or 0.0.0.0.'
        ) from error
    family, _, _, _, address = min(found, key=lambda one: one[0])  # IPv4, where a name has both
    access.check_address(str(address[0]))
    try:
        both = address[0] == "::" and socket.has_dualstack_ipv6()
        listener = socket.create_server(address, family=family, dualstack_ipv6=both)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host} at port {port}: {os.strerror(error.errno or 0)}. "
            "Give another --port or --host."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def configure(app: ASGIApp) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(
            app,
            http=_Protocol,
            ws="none",
            lifespan="off",
            log_level="warning",
            access_log=False,  # a mistaken client puts its text in the URL
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_SECONDS_IDLE,
            timeout_graceful_shutdown=SECONDS_TO_FINISH,
        )
    )


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Give this process to the server. At SIGTERM or Ctrl-C, finish what is in hand and return."""
    server = configure(app)
    # Uvicorn raises the signal again as it ends, which would make a clean stop look like a failure.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, server.handle_exit)
    gc.freeze()  # a collection would otherwise pause every request to walk Numba's objects
    sys.setswitchinterval(0.0002)  # a small request waits this long for the GIL several times over
    server.run([listener])


class _Protocol(HttpToolsProtocol):
    """Uvicorn's fast parser, less three faults. It keeps headers of any size; it drops the body of
    a request that offers HTTP/2, as those of Java's own client do; and it keeps a connection that
    was reset in memory until its idle time is up."""

    _head: int | None = None  # bytes of the head so far, while one is being read

    def on_message_begin(self) -> None:
        self._head = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head = None
        super().on_headers_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self.timeout_keep_alive_task is not None:
            self.timeout_keep_alive_task.cancel()

    def data_received(self, data: bytes) -> None:
        if self._head is not None:
            self._head += len(data)
        # No JSON holds this line, and one of the same length leaves every count of bytes right.
        super().data_received(data.replace(b"\r\nUpgrade: h2c\r\n", b"\r\nIgnored: h2c\r\n"))
        if (self._head or 0) > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are over the limit of {MAX_HEAD_BYTES:,} bytes.")
