"""Serves the page to this machine alone."""

from __future__ import annotations

import json
import os
import re
import sys
import threading
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib import resources
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import unquote

from ranvier.network import DivergenceError
from ranvier.playground.lab import ForgottenError, Lab

MOST_REQUEST_BYTES, MOST_UPLOAD_BYTES = 16_000, 20_000_000
_ADDRESS = "127.0.0.1"
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")  # any port, since ssh may forward another
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Server(ThreadingTCPServer):
    """Port 0 takes any free one."""

    daemon_threads = True
    request_queue_size = 64
    allow_reuse_address = os.name != "nt"  # there it would share a port that is in use

    def __init__(self, lab: Lab, port: int) -> None:
        self.lab = lab
        self.turn = threading.Lock()
        self.is_closed = False
        page = resources.files("ranvier.playground") / "page"
        self.files = {f"/{each.name}": each for each in page.iterdir() if each.name.rpartition(".")[2] in _TYPES}
        self.files["/"] = self.files["/index.html"]
        super().__init__((_ADDRESS, port), _Handler)

    @property
    def url(self) -> str:
        fragment = f"#file={self.lab.table_key}" if self.lab.table_key else ""
        return f"http://{_ADDRESS}:{self.server_address[1]}/{fragment}"

    def server_close(self) -> None:
        """Waits for the request in hand, since Python must not exit under compiled code."""
        self.is_closed = True
        with self.turn:
            super().server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # which is only a tab being closed
            super().handle_error(request, client_address)


class _RefusedError(Exception):
    """Its arguments are a status and a message."""


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # or each frame would wait 40 ms between its headers and its body
    timeout = 30

    def do_GET(self) -> None:
        try:
            self._check_sender()
            if (file := self.server.files.get(self.path.partition("?")[0])) is None:
                raise _RefusedError(HTTPStatus.NOT_FOUND, "There is no such page.")
        except _RefusedError as refusal:
            self._refuse(*refusal.args)
        else:
            self._send(HTTPStatus.OK, _TYPES[file.name.rpartition(".")[2]], file.read_bytes())

    def do_POST(self) -> None:
        try:
            self._check_sender()
            answer = self._answer()
        except _RefusedError as refusal:
            self._refuse(*refusal.args)
        except ForgottenError as error:
            self._refuse(HTTPStatus.GONE, str(error))
        except (ValueError, TypeError, MemoryError, DivergenceError) as error:
            self._refuse(HTTPStatus.BAD_REQUEST, str(error))
        else:
            self._send(HTTPStatus.OK, "application/json", json.dumps(answer).encode())

    def _check_sender(self) -> None:
        """A site can point a name of its own at this machine, or have the browser send a request here."""
        host = self.headers.get("Host", "")
        if not _OWN_HOST.fullmatch(host) or self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise _RefusedError(HTTPStatus.FORBIDDEN, f"The playground answers only its own page, at {_ADDRESS}.")

    def _answer(self) -> dict[str, Any]:
        lab, (path, _, query) = self.server.lab, self.path.partition("?")
        actions = {"/start": lab.start, "/train": lab.train, "/describe": lab.describe}
        if path == "/upload":
            work = partial(lab.upload, unquote(query), self._body("application/octet-stream", MOST_UPLOAD_BYTES))
        elif path in actions:
            work = partial(actions[path], self._request())
        else:
            raise _RefusedError(HTTPStatus.NOT_FOUND, "There is no such action.")
        with self.server.turn:
            if self.server.is_closed:
                raise ConnectionAbortedError
            return work()

    def _request(self) -> dict[str, Any]:
        try:
            request = json.loads(self._body("application/json", MOST_REQUEST_BYTES))
        except (ValueError, RecursionError):
            request = None
        if not isinstance(request, dict):
            raise ValueError("A request must be a JSON object.")
        return request

    def _body(self, kind: str, most: int) -> bytes:
        if self.headers.get_content_type() != kind:  # no other site can send these kinds without asking first
            raise _RefusedError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f"Send {kind}.")
        if not re.fullmatch(r"[0-9]{1,18}", length := self.headers.get("Content-Length", "")):
            raise _RefusedError(HTTPStatus.LENGTH_REQUIRED, "Send a Content-Length.")
        if int(length) > most:
            raise _RefusedError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"Send at most {most:,} bytes.")
        if len(body := self.rfile.read(int(length))) < int(length):
            raise ValueError("The request was cut short. Send it again.")
        return body

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._send(status, "application/json", json.dumps({"error": message}).encode())

    def _send(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        # After a refusal, an unread body must not be taken for the next request.
        closing = {} if status is HTTPStatus.OK and self.command == "POST" else {"Connection": "close"}
        content = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (_HEADERS | content | closing).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Thirty lines a second would help nobody."""
