"""A web page of one fixed text."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer


class _Server(ThreadingTCPServer):
    """Not an HTTPServer, which looks up its own name: a dead name server would hold up the watchdog."""

    allow_reuse_address = daemon_threads = True


@contextmanager
def showing(text: str, address: tuple[str, int]) -> Iterator[None]:
    body = text.encode(errors="replace")

    class Page(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            self.send_response_only(HTTPStatus.SERVICE_UNAVAILABLE)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.send_header("X-Content-Type-Options", "nosniff")
            self.send_header("Refresh", "10")
            self.end_headers()
            self.wfile.write(body)

    with _Server(address, Page) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), name="notice", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
