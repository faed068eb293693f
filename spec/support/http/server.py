"""usage: server.py [--unix PATH] [--tls CERTIFICATE KEY [--clients CA]]

An HTTP server on loopback with one path for each behaviour. Prints its port, and ends with its input.
"""
import argparse
import collections
import hashlib
import json
import socketserver
import ssl
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

counts = collections.Counter()
BLOCK = bytes(range(256)) * 256


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self.route
        raise AttributeError(name)

    def log_message(self, *_):
        pass

    def setup(self):
        super().setup()
        counts["connections"] += 1
        self.number = counts["connections"]

    def route(self):
        url = urlsplit(self.path)
        self.query = dict(parse_qsl(url.query))
        getattr(self, "path_" + url.path.split("/")[1])()

    def pieces(self):
        left = int(self.headers.get("content-length", 0))
        while left:
            piece = self.rfile.read(min(left, 1 << 20))
            if not piece:
                raise ConnectionError
            left -= len(piece)
            yield piece
        while self.headers.get("transfer-encoding"):
            size = int(self.rfile.readline(), 16)
            yield self.rfile.read(size + 2)[:size]
            if size == 0:
                return

    def head(self, status, size, *headers):
        self.send_response(status)
        for name, value in (("Content-Length", size), *headers):
            self.send_header(name, value)
        self.end_headers()

    def answer(self, value):
        body = json.dumps(value).encode()
        self.head(200, len(body))
        if self.command != "HEAD":
            self.wfile.write(body)

    def path_echo(self):
        digest, size = hashlib.sha256(), 0
        for piece in self.pieces():
            digest.update(piece)
            size += len(piece)
        counts[self.query.get("count")] += 1
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.answer(dict(method=self.command, path=self.path, query=self.query, headers=headers,
                         size=size, sha256=digest.hexdigest(), connection=self.number))

    def path_count(self):
        self.answer(counts[self.query["of"]])

    def path_redirect(self):
        list(self.pieces())
        self.head(int(self.query.get("status", 302)), 0, ("Location", self.query.get("to", self.path)))

    def path_blocks(self):
        self.head(200, int(self.query["n"]) * len(BLOCK))
        for _ in range(int(self.query["n"])):
            self.wfile.write(BLOCK)
            counts[self.query.get("count")] += 1

    def path_raw(self):
        """Sends `text`, then hangs up or, with `hold`, waits for the client to."""
        counts[self.query.get("count")] += 1
        self.wfile.write(self.query.get("text", "").encode())
        self.wfile.flush()
        if "hold" in self.query:
            self.rfile.read()
            counts[self.query["hold"]] += 1
        self.close_connection = True

    def path_headers(self):
        value = "v" * int(self.query.get("size", 1))
        self.head(200, 0, *((f"x-{n}", value) for n in range(int(self.query["n"]))))

    def path_drip(self):
        self.head(200, 30)
        for _ in range(30):
            self.wfile.write(b"x")
            self.wfile.flush()
            time.sleep(0.05)

    def path_barrier(self):
        barrier.wait(20)
        self.answer(True)


parser = argparse.ArgumentParser()
parser.add_argument("--unix")
parser.add_argument("--tls", nargs=2)
parser.add_argument("--clients")
options = parser.parse_args()
barrier = threading.Barrier(20)


class Server(socketserver.ThreadingUnixStreamServer if options.unix else socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def handle_error(self, *_):
        pass  # clients hang up on purpose


server = Server(options.unix or ("127.0.0.1", 0), Handler)
if options.tls:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*options.tls)
    if options.clients:
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(options.clients)
    server.socket = context.wrap_socket(server.socket, server_side=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(0 if options.unix else server.server_address[1], flush=True)
sys.stdin.read()
