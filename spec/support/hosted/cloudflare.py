"""A stand-in for Cloudflare's bridge Worker, with containers of the type `basic`.

It keeps the bridge's hard edges: any request for an id starts a container, output passes through
lines of text, and files must be under /workspace. POST /sleep puts all containers to sleep, which
loses their disks.
"""
import base64
import json
import re
import secrets
import tempfile

from box import Box
from kit import Response, Service, route

KEY = "bridge_stand_in_key_0123"
ONE = "/v1/sandbox/([a-z2-7]{1,128})"
LARGEST_FILE, LARGEST_COMMAND = 32 << 20, 128 << 10
CODES = {400: "invalid_request", 401: "unauthorized", 403: "invalid_request", 413: "payload_too_large"}


def event(name, data):
    return f"event: {name}\ndata: {data}\n\n".encode()


class Cloudflare(Service):
    def __init__(self, specs):
        super().__init__(specs)
        self.bridge, self.boxes = self.description("cloudflare/bridge-openapi.json"), {}
        self.meminfo = tempfile.NamedTemporaryFile(buffering=0)
        self.meminfo.write(b"MemTotal:        1001234 kB\n")

    def failure(self, status, message):
        return Response(status, {"error": message, "code": CODES.get(status, "exec_transport_error")})

    def admit(self, request):
        if request.path.startswith("/v1/") and request.headers.get("authorization") != "Bearer " + KEY:
            raise self.failure(401, "Unauthorized")

    def problems(self, request):
        if not self.bridge or request.path.startswith(("/sleep", "/tunnel/")):
            return []
        return self.bridge.problems(request, re.sub("/file/.*", "/file/path", request.path))

    def sandboxes(self):
        return [{"id": key} for key in list(self.boxes)]

    def close(self):
        self.sleep(None)
        self.meminfo.close()

    def box_of(self, key):
        with self.lock:
            if key not in self.boxes:
                mounts = ["--dir", "/workspace", "--ro-bind", self.meminfo.name, "/proc/meminfo"]
                self.boxes[key] = Box(mounts=mounts)
            return self.boxes[key]

    @route("POST /sleep")
    def sleep(self, request):
        for key in list(self.boxes):
            self.delete(request, key)
        return {}

    @route("POST /v1/sandbox")
    def create(self, _):
        return {"id": base64.b32encode(secrets.token_bytes(15)).decode().lower()}

    @route(f"DELETE {ONE}")
    def delete(self, _, key):
        with self.lock:
            if key in self.boxes:
                self.boxes.pop(key).destroy()
        return Response(204)

    @route(f"GET {ONE}/running")
    def running(self, _, key):
        return {"running": bool(self.box_of(key))}

    @route(f"POST {ONE}/exec")
    def execute(self, request, key):
        argv = request.json["argv"]
        if len(" ".join(argv).encode()) >= LARGEST_COMMAND:
            events = [event("error", json.dumps({"error": "E2BIG", "code": "exec_error"}))]
        else:
            status, *texts = self.box_of(key).text_of(argv, cwd="/workspace")
            lines = {name: "".join(line + "\n" for line in text.splitlines()) for name, text in zip(("stdout", "stderr"), texts)}
            events = [event(name, base64.b64encode(text.encode()).decode()) for name, text in lines.items() if text]
            events.append(event("exit", json.dumps({"exit_code": status})))
        return Response(200, iter(events), {"Content-Type": "text/event-stream"})

    @route(f"PUT {ONE}/file(/.+)")
    def write(self, request, key, path):
        if not path.startswith("/workspace/"):
            return self.failure(403, "path must resolve to a location within /workspace")
        if len(request.body) > LARGEST_FILE:
            return self.failure(413, "payload too large")
        problem = self.box_of(key).write(path, request.body)
        return self.failure(502, problem) if problem else {"ok": True}

    @route(rf"POST {ONE}/tunnel/(\d+)")
    def tunnel(self, _, key, port):
        return {"id": "t", "port": int(port), "url": f"{self.url}/tunnel/{key}/{port}", "hostname": "127.0.0.1"}

    @route(r"GET /tunnel/(\w+)/(\d+)")
    def visit(self, request, key, port):
        return self.box_of(key).visit(port, request)


Cloudflare.main()
