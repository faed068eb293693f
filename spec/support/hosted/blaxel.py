"""A stand-in for Blaxel: its control plane under /v0, and each sandbox's API under /sbx/NAME.

It keeps the service's hard edges: output is text and is cut to its last 64 KiB, the image "cold" is
unavailable at first, a deleted one keeps its name for a moment, a request may have 5 MB, secrets are
never given back, and a proxy cannot be added later.
"""
import base64
import copy
import json
import re
import secrets
import tempfile
import time

from box import Box
from kit import Response, Service, route

KEY, WORKSPACE, CLIENT, REFRESH_TOKEN = "bl_stand_in_key_0123", "team", "aWQ6c2VjcmV0", "refresh-0123"
PAGE_SIZE, KEPT_OUTPUT, LARGEST_REQUEST = 2, 64 << 10, 5_000_000
INSIDE = "/sbx/([^/]+)"
LABEL = re.compile("[a-z0-9]([a-z0-9._-]{0,61}[a-z0-9])?")


def allow_forms(document):
    """The SDK uploads bytes as a form, which the file leaves out."""
    form = {"schema": {"properties": {"file": {}, "permissions": {}, "path": {}}, "required": ["file"]}}
    document["paths"]["/filesystem/{path}"]["put"]["requestBody"]["content"]["multipart/form-data"] = form


def gateway_failure(code):
    error = {"code": code, "message": code.lower(), "status": 404, "retryable": code == "WORKLOAD_UNAVAILABLE"}
    return Response(404, {"error": error})


class Sandbox:
    def __init__(self, record):
        self.record, self.is_cold = record, record["spec"]["runtime"]["image"] == "cold"
        self.box = Box({each["name"]: each["value"] for each in record["spec"]["runtime"].get("envs") or []})
        self.processes, self.uploads, self.previews = {}, {}, {}

    def shown(self):
        record = copy.deepcopy(self.record)
        for target in ((record["spec"].get("network") or {}).get("proxy") or {}).get("routing", []):
            target.pop("secrets", None)
        return record


class Blaxel(Service):
    credential_header = "x-blaxel-authorization"

    def __init__(self, specs):
        super().__init__(specs)
        self.inside = self.description("blaxel/sandbox-api.openapi.yml", allow_forms)
        self.all, self.tokens = {}, {KEY}

    def failure(self, status, message):
        return Response(status, {"code": status, "error": message})

    def admit(self, request):
        if len(request.body) > LARGEST_REQUEST:
            raise self.failure(413, "too large")
        token = request.headers.get(self.credential_header, "").removeprefix("Bearer ")
        is_known = token in self.tokens and request.headers.get("x-blaxel-workspace") == WORKSPACE
        if not (is_known or request.path.startswith(("/v0/oauth/", "/preview/"))):
            raise self.failure(401, "unauthorized")

    def problems(self, request):
        found = re.fullmatch(INSIDE + "(/.*)", request.path)
        if not (found and self.inside):
            return []
        return self.inside.problems(request, re.sub("^/filesystem//.*", "/filesystem/absolute", found[2]))

    def living(self):
        return [each for each in list(self.all.values()) if each.record["status"] != "DELETING"]

    def sandboxes(self):
        return [each.record for each in self.living()]

    def close(self):
        for sandbox in self.living():
            sandbox.box.destroy()

    @route("POST /v0/oauth/token")
    def token(self, request):
        if request.headers.get("authorization") != "Basic " + CLIENT and request.json.get("refresh_token") != REFRESH_TOKEN:
            return Response(400, {"error": f"invalid_grant {request.json.get('refresh_token')}"})
        claims = json.dumps({"iat": int(time.time()), "exp": int(time.time()) + 3600}).encode()
        token = "e30.%s.%s" % (base64.urlsafe_b64encode(claims).decode().rstrip("="), secrets.token_hex(8))
        self.tokens.add(token)
        return {"access_token": token}

    def named(self, name):
        if name not in self.all:
            raise self.failure(404, "sandbox not found")
        return self.all[name]

    @route("POST /v0/sandboxes")
    def create(self, request):
        record = request.json
        name, labels = record["metadata"]["name"], record["metadata"].get("labels") or {}
        if not re.fullmatch("[a-z0-9-]{1,49}", name) or not all(map(LABEL.fullmatch, [*labels, *labels.values()])):
            return self.failure(400, "bad name or label")
        with self.lock:
            if name in self.all:
                if self.all[name].record["status"] == "DELETING":
                    del self.all[name]
                elif request.query.get("createIfNotExist"):
                    return self.all[name].shown()
                return Response(409, {"code": "SANDBOX_ALREADY_EXISTS", "message": "exists", "status_code": 409})
            record["metadata"]["url"] = f"{self.url}/sbx/{name}"
            self.all[name] = Sandbox({**record, "status": "DEPLOYED", "state": "RUNNING"})
            return self.all[name].shown()

    @route("GET /v0/sandboxes")
    def listing(self, request):
        start, records = int(request.query.get("cursor", 0)), [each.shown() for each in list(self.all.values())]
        more = start + PAGE_SIZE < len(records)
        meta = {"hasMore": more, "nextCursor": str(start + PAGE_SIZE) if more else ""}
        return {"data": records[start : start + PAGE_SIZE], "meta": meta}

    @route("GET /v0/sandboxes/([^/]+)")
    def get(self, _, name):
        return self.named(name).shown()

    @route("PUT /v0/sandboxes/([^/]+)")
    def update(self, request, name):
        sandbox, spec = self.named(name), request.json["spec"]
        if "proxy" in (spec.get("network") or {}) and "proxy" not in (sandbox.record["spec"].get("network") or {}):
            return self.failure(400, "the proxy cannot be turned on after creation")
        sandbox.record["spec"], sandbox.record["metadata"]["labels"] = spec, request.json["metadata"].get("labels")
        return sandbox.shown()

    @route("DELETE /v0/sandboxes/([^/]+)")
    def delete(self, _, name):
        sandbox = self.named(name)
        with self.lock:
            if sandbox.record["status"] != "DELETING":
                sandbox.record["status"] = "DELETING"
                sandbox.box.destroy()
        return sandbox.shown()

    @route("POST /v0/sandboxes/([^/]+)/previews")
    def create_preview(self, request, name):
        preview = request.json
        preview["metadata"]["resourceName"] = name
        preview["spec"]["url"] = f"{self.url}/preview/{name}/{preview['metadata']['name']}"
        return self.named(name).previews.setdefault(preview["metadata"]["name"], preview)

    @route("GET /v0/sandboxes/([^/]+)/previews/([^/]+)")
    def get_preview(self, _, name, preview):
        return self.named(name).previews.get(preview) or self.failure(404, "preview not found")

    @route("POST /v0/sandboxes/([^/]+)/previews/([^/]+)/tokens")
    def create_preview_token(self, request, name, preview):
        return {"metadata": request.json["metadata"], "spec": {**request.json["spec"], "token": f"for-{name}-{preview}"}}

    @route("GET /preview/([^/]+)/([^/]+)")
    def visit(self, request, name, preview):
        sandbox = self.named(name)
        spec = sandbox.previews[preview]["spec"]
        if not spec.get("public") and request.headers.get("x-blaxel-preview-token") != f"for-{name}-{preview}":
            return self.failure(401, "the preview is private")
        return sandbox.box.visit(spec["port"], request)

    def awake(self, name):
        sandbox = self.all.get(name)
        if sandbox not in self.living():
            raise gateway_failure("WORKLOAD_NOT_FOUND")
        if sandbox.is_cold:
            sandbox.is_cold = False
            raise gateway_failure("WORKLOAD_UNAVAILABLE")
        return sandbox

    @route(f"POST {INSIDE}/process")
    def execute(self, request, name):
        sandbox, wanted = self.awake(name), request.json
        if not wanted.get("waitForCompletion"):
            return self.failure(400, "the stand-in runs only what is waited for")
        record = {"name": wanted.get("name") or secrets.token_hex(4), "command": wanted["command"], "status": "running"}
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            argv, cwd = ["sh", "-c", wanted["command"]], wanted.get("workingDir", "/")
            process = sandbox.box.start(argv, cwd, wanted.get("env"), stdout=stdout, stderr=stderr)
            sandbox.processes[record["name"]] = record
            status = process.wait()
            for key, file in (("stdout", stdout), ("stderr", stderr)):
                file.seek(0)
                record[key] = file.read()[-KEPT_OUTPUT:].decode(errors="replace")
        record.update(pid=str(process.pid), exitCode=max(status, -1), logs=record["stdout"] + record["stderr"])
        record["status"] = "failed" if status else "completed"
        return record

    @route(f"GET {INSIDE}/process/([^/]+)")
    def process(self, _, name, identifier):
        return self.awake(name).processes.get(identifier) or Response(404, {"error": "process not found"})

    @route(f"GET {INSIDE}/filesystem/(.+)")
    def read(self, request, name, path):
        span = re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("range", ""))
        content, problem = self.awake(name).box.read(path, *map(int, span.groups()) if span else ())
        if problem:
            return Response(404 if "No such file" in problem else 422, {"error": problem})
        if "octet-stream" not in request.headers.get("accept", ""):
            return {"path": path, "content": content.decode(errors="replace")}
        return Response(206 if span else 200, content, {"Content-Type": "application/octet-stream"})

    def store(self, name, path, content):
        problem = self.awake(name).box.write(path, content)
        return Response(422, {"error": problem}) if problem else {"message": "written", "path": path}

    @route(f"PUT {INSIDE}/filesystem/(.+)")
    def write(self, request, name, path):
        is_form = request.content_type == "multipart/form-data"
        return self.store(name, path, request.form["file"] if is_form else request.json["content"].encode())

    @route(f"POST {INSIDE}/filesystem-multipart/initiate/(.+)")
    def begin_upload(self, _, name, path):
        upload = secrets.token_hex(8)
        self.awake(name).uploads[upload] = {"path": path}
        return {"uploadId": upload, "path": path}

    @route(f"PUT {INSIDE}/filesystem-multipart/([^/]+)/part")
    def upload_part(self, request, name, upload):
        etag = secrets.token_hex(8)
        self.awake(name).uploads[upload][etag] = request.form["file"]
        return {"partNumber": int(request.query["partNumber"]), "etag": etag}

    @route(f"POST {INSIDE}/filesystem-multipart/([^/]+)/complete")
    def complete_upload(self, request, name, upload):
        held = self.awake(name).uploads.pop(upload)
        return self.store(name, held["path"], b"".join(held[part["etag"]] for part in request.json["parts"]))

    @route(f"DELETE {INSIDE}/filesystem-multipart/([^/]+)/abort")
    def abort_upload(self, _, name, upload):
        self.awake(name).uploads.pop(upload, None)
        return {"message": "aborted"}


Blaxel.main()
