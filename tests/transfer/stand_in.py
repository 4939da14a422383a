"""Another Learning Record Store on loopback, whose answers a test decides."""

import json
import threading
from base64 import b64encode
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

LOGIN = ("key", "a made-up secret")
ENVIRONMENT = {"LANGEDU_LRS_USERNAME": LOGIN[0], "LANGEDU_LRS_PASSWORD": LOGIN[1]}
AUTHORIZATION = "Basic " + b64encode(":".join(LOGIN).encode()).decode()


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = SimpleNamespace(path=self.path, headers=self.headers, body=body)
        self.server.requests.append(request)
        signed_in = self.headers["Authorization"] == AUTHORIZATION
        status, content, headers = self.server.answer(request) if signed_in else reply(401)
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

    do_GET = do_POST = answer  # noqa: N815

    def log_message(self, *_):
        pass


def reply(status=200, content=None, **headers):
    return status, content, headers


@contextmanager
def serving(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.requests, server.answer = [], lambda _: reply()
        server.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}/xapi"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
