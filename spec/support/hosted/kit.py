"""What the loopback stand-ins for hosted services share: routes, checks of requests, and faults.

A stand-in is a subclass of Service with methods marked by @route, and ends with `Mine.main()`. It is
started as `python3 FILE SPECS_FOLDER [ARG...]`, prints its port, and ends with its input.

    POST /kit/faults   replaces the list of faults
    GET  /kit/report   gives the requests since the last report, the violations and the sandboxes

A fault has `match`, a regular expression for "METHOD /path", and may have `body`, one for the body;
`times` (1); and `skip`, how many to let pass first. It does one of these:

    status, headers, answer   answers so, with the request's credential in the message unless there is
                              an `answer`; with `acts`, only after the request has been carried out
    drop                      carries the request out, and hangs up
    cut                       hangs up once the response has had this regular expression, in mid-chunk
    delay                     waits this many seconds before it carries the request out
"""
import json
import os
import re
import socketserver
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote, urlsplit

from openapi import Description


class Response(Exception):
    """Returned or raised. The body is bytes, a value for JSON, or an iterator of bytes."""

    def __init__(self, status=200, body=b"", headers=None):
        super().__init__()
        self.status, self.body, self.headers = status, body, dict(headers or {})
        if isinstance(body, (dict, list)):
            self.body = json.dumps(body).encode()
            self.headers.setdefault("Content-Type", "application/json")


class Request:
    def __init__(self, method, target, headers, body):
        url = urlsplit(target)
        self.method, self.target, self.path, self.headers, self.body = method, target, url.path, headers, body
        self.query = dict(parse_qsl(url.query, errors="surrogateescape"))
        self.content_type = headers.get("content-type", "").split(";")[0]

    @property
    def json(self):
        return json.loads(self.body or b"{}")

    @property
    def form(self):
        boundary = b"\r\n--" + self.headers.get_boundary().encode()
        parts = (part.split(b"\r\n\r\n", 1) for part in (b"\r\n" + self.body).split(boundary)[1:-1])
        return {re.search(rb' name="(.*?)"', head)[1].decode(): content for head, content in parts}


def route(pattern):
    """The method gets the request and the groups of the pattern, which is for "METHOD /path"."""

    def mark(method):
        method.pattern = re.compile(pattern)
        return method

    return mark


class Service:
    credential_header = "authorization"

    def __init__(self, specs, *_):
        self.specs, self.url = specs, None
        self.faults, self.requests, self.violations, self.lock = [], [], [], threading.RLock()
        members = (getattr(self, name) for name in dir(type(self)))
        self.routes = [member for member in members if hasattr(member, "pattern")]

    def description(self, name, amend=None):
        """An OpenAPI file of the specs' folder, or None where that is absent."""
        path = os.path.join(self.specs, name)
        return Description(path, amend) if os.path.exists(path) else None

    def failure(self, status, message):
        """In the vendor's form."""
        return Response(status, {"message": message})

    def admit(self, request):
        """Raises for a request that lacks its credential."""

    def problems(self, request):
        """What is wrong with the request, as a rule from `Description.problems`."""
        return []

    def sandboxes(self):
        """Those that would cost money."""
        return []

    def close(self):
        pass

    def carry_out(self, request):
        try:
            self.admit(request)
            for handler in self.routes:
                found = handler.pattern.fullmatch(f"{request.method} {request.path}")
                if found:
                    result = handler(request, *(unquote(group, errors="surrogateescape") for group in found.groups("")))
                    return result if isinstance(result, Response) else Response(200, result)
            return self.failure(404, "no such route")
        except Response as response:
            return response

    def take_fault(self, request):
        with self.lock:
            for fault in self.faults:
                matches = re.search(fault["match"], f"{request.method} {request.path}")
                if matches and fault.get("times", 1) > 0 and re.search(fault.get("body", "").encode(), request.body):
                    fault["skip"] = fault.get("skip", 0) - 1
                    if fault["skip"] < 0:
                        fault["times"] = fault.get("times", 1) - 1
                        return fault
        return {}

    def control(self, request):
        with self.lock:
            if request.path == "/kit/faults":
                self.faults = request.json or []
                return Response()
            report = {"requests": self.requests, "violations": self.violations}
            self.requests, self.violations = [], []
        return Response(200, {**report, "sandboxes": self.sandboxes()})

    def answer(self, request):
        """Gives the response, and the fault that is still to be applied to it."""
        if request.path.startswith("/kit/"):
            return self.control(request), {}
        line = f"{request.method} {request.path}"
        with self.lock:
            self.requests.append({"line": line, "at": time.monotonic() * 1000})
            self.violations += [f"{line}: {problem}" for problem in self.problems(request)]
        fault = self.take_fault(request)
        time.sleep(fault.get("delay", 0))
        response = self.carry_out(request) if "status" not in fault or fault.get("acts") else None
        if response and ("status" in fault or "drop" in fault) and not isinstance(response.body, bytes):
            list(response.body)
        if "answer" in fault:
            response = Response(fault["status"], fault["answer"])
        elif "status" in fault:
            response = self.failure(fault["status"], f"injected, for {request.headers.get(self.credential_header)}")
        response.headers.update(fault.get("headers", {}))
        return response, fault

    @classmethod
    def main(cls):
        service = cls(*sys.argv[1:])
        server = Server(("127.0.0.1", 0), Handler)
        server.service, service.url = service, f"http://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        print(server.server_address[1], flush=True)
        sys.stdin.read()
        service.close()
        os._exit(0)  # threads may be waiting on streams


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def read_body(self):
        pieces = [self.rfile.read(int(self.headers.get("content-length", 0)))]
        while self.headers.get("transfer-encoding"):
            size = int(self.rfile.readline(), 16)
            pieces.append(self.rfile.read(size + 2)[:size])
            if size == 0:
                break
        return b"".join(pieces)

    def send(self, response, cut):
        is_whole = isinstance(response.body, bytes)
        self.send_response(response.status)
        framing = {"Content-Length": len(response.body)} if is_whole else {"Transfer-Encoding": "chunked"}
        for name, value in {**response.headers, **framing}.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in filter(None, [response.body] if is_whole else response.body):
            framed = chunk if is_whole else b"%x\r\n%s\r\n" % (len(chunk), chunk)
            if cut is not None and re.search(cut.encode(), chunk):
                self.wfile.write(framed[: len(framed) // 2])
                raise ConnectionAbortedError
            self.wfile.write(framed)
        self.wfile.write(b"" if is_whole else b"0\r\n\r\n")

    def do_GET(self):
        response, fault = self.server.service.answer(Request(self.command, self.path, self.headers, self.read_body()))
        if fault.get("drop"):
            raise ConnectionAbortedError
        self.send(response, fault.get("cut"))

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            pass  # either side has hung up
