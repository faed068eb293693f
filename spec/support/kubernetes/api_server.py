"""usage: api_server.py FOLDER

A stand-in for the API server, over TLS with FOLDER's server.pem and ca.pem. It stores objects and runs
nothing. Prints its port, and ends with its input.

POST /plan replaces `plan`, and GET /seen gives the requests since then.
"""
import json
import re
import ssl
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

objects, plan, seen = {}, {}, []


def merged(base, changes):
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    both = {**base, **{key: merged(base.get(key), value) for key, value in changes.items()}}
    return {key: value for key, value in both.items() if value is not None}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def reply(self, status, body, headers=None):
        text = json.dumps(body if status < 400 else {"kind": "Status", "message": body}).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(text), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    def route(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        if self.path == "/plan":
            for collection in (objects, plan, seen):
                collection.clear()
            plan.update(body)
            return self.reply(200, {})
        if self.path == "/seen":
            return self.reply(200, seen)
        line = f"{self.command} {self.path}"
        subject = (self.connection.getpeercert() or {}).get("subject", [[["", None]]])
        seen.append({"line": line, "token": self.headers["authorization"], "client": subject[0][0][1], "body": body})
        for fault in plan.get("faults", []):
            if re.search(fault["on"], line) and fault.get("times", 1) > 0:
                fault["times"] = fault.get("times", 1) - 1
                if fault.get("acts"):
                    self.act(body)
                return self.reply(fault["status"], fault.get("message", "planned"), fault.get("headers"))
        return self.reply(*self.act(body))

    do_GET = do_POST = do_PATCH = do_DELETE = route

    def act(self, body):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        kind, name, *rest = url.path.split("/")[5:] + [None]
        stored = objects.setdefault(kind, {})
        if self.command == "POST":
            return self.create(stored, body, query)
        if not name:
            return self.list(kind, stored, query)
        if name not in stored:
            return 404, "not found"
        if rest[:1] == ["exec"]:
            return 400, "it runs nothing"
        if self.command == "PATCH":
            version = stored[name]["metadata"]["resourceVersion"]
            if body.get("metadata", {}).get("resourceVersion", version) != version:
                return 409, "the object has been modified"
            stored[name] = merged(merged(stored[name], body), {"metadata": {"resourceVersion": str(len(seen))}})
        return 200, stored.pop(name) if self.command == "DELETE" else stored[name]

    def create(self, stored, body, query):
        name = body["metadata"]["name"]
        if name in stored:
            return 409, "already exists"
        body = merged(body, {"metadata": {"uid": str(uuid.uuid4()), "resourceVersion": "0"}})
        if body["kind"] == "Pod":
            body = merged(body, plan.get("pod", {}))
        if "dryRun" not in query:
            stored[name] = body
        return 201, body

    def list(self, kind, stored, query):
        if "watch" in query:
            threading.Event().wait()
        items = plan.get("listed", {}).get(kind, list(stored.values()))
        start = int(query.get("continue", 0))
        end = start + int(query["limit"])
        return 200, {"items": items[start:end], "metadata": {"continue": str(end) if end < len(items) else ""}}


context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=sys.argv[1] + "/ca.pem")
context.verify_mode = ssl.CERT_OPTIONAL
context.load_cert_chain(sys.argv[1] + "/server.pem", sys.argv[1] + "/server.key")
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
server.handle_error = lambda *_: None
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
