"""A stand-in for Daytona: its control plane under /api, and each sandbox's toolbox under /toolbox/ID.

It keeps the service's hard edges: stdout and stderr come mixed and as text, a change of state takes
a look or two and refuses others meanwhile, a stopped sandbox gives 400, resources need an image, and
an update keeps the lists that it does not name. The snapshot "broken" fails to start.
"""
import uuid

from box import Box
from kit import Response, Service, route

KEY, PAGE_SIZE = "dtn_stand_in_key_0123", 2
LISTS = ("networkAllowList", "domainAllowList")
ONE, INSIDE = "/api/sandbox/([^/]+)", "/toolbox/([^/]+)"


def add_later_fields(document):
    """What the SDK 0.227.3 sends and the file lacks."""
    document["components"]["schemas"]["CreateSandbox"]["properties"]["ttlMinutes"] = {"type": "integer"}


def allow_bulk_forms(document):
    form = {"content": {"multipart/form-data": {"schema": {}}}}
    document["paths"]["/files/bulk-upload"]["post"]["requestBody"] = form
    document["paths"]["/files/upload-v2"] = document["paths"]["/files/upload"]


class Sandbox:
    def __init__(self, record):
        self.record, self.box = record, Box(record["env"])
        self.coming = "error" if record.get("snapshot") == "broken" else "started"

    def change(self, passing, final):
        self.record["state"], self.coming = passing, final
        return self.record

    def settle(self):
        if self.coming:
            self.record["state"], self.coming = self.coming, None
        if self.record["state"] == "error":
            self.record["errorReason"] = "the image has no entry point"
        return self.record


class Daytona(Service):
    def __init__(self, specs):
        super().__init__(specs)
        self.control_plane = self.description("daytona/api-openapi.yaml", add_later_fields)
        self.toolbox = self.description("daytona/toolbox-openapi.yaml", allow_bulk_forms)
        self.all = {}

    def failure(self, status, message):
        return Response(status, {"statusCode": status, "message": message})

    def admit(self, request):
        if request.headers.get("authorization") != "Bearer " + KEY and not request.path.startswith("/preview/"):
            raise self.failure(401, "Invalid credentials")

    def problems(self, request):
        if request.path.startswith("/api/") and self.control_plane:
            return self.control_plane.problems(request, request.path.removeprefix("/api"))
        if request.path.startswith("/toolbox/") and self.toolbox:
            return self.toolbox.problems(request, "/" + request.path.split("/", 3)[3])
        return []

    def sandboxes(self):
        return [each.record for each in list(self.all.values())]

    def close(self):
        for sandbox in self.all.values():
            sandbox.box.destroy()

    def named(self, name):
        for sandbox in list(self.all.values()):
            if name in (sandbox.record["id"], sandbox.record["name"]):
                return sandbox
        raise self.failure(404, f"Sandbox with ID or name {name} not found")

    def steady(self, name, state=None):
        sandbox = self.named(name)
        if sandbox.coming:
            sandbox.settle()
            raise self.failure(409, "Sandbox state change in progress")
        if state not in (None, sandbox.record["state"]):
            raise self.failure(400, "Sandbox is not in valid state")
        return sandbox

    def check_network(self, record):
        if sum(bool(record.get(key)) for key in (*LISTS, "networkBlockAll")) > 1:
            raise self.failure(400, "the network settings are mutually exclusive")

    @route("POST /api/sandbox")
    def create(self, request):
        key = str(uuid.uuid4())
        record = {"name": key, "env": {}, "labels": {}, "networkBlockAll": False, **request.json, "id": key}
        self.check_network(record)
        if "buildInfo" not in record and {"cpu", "memory", "disk"} & record.keys():
            return self.failure(400, "Cannot specify Sandbox resources when using a snapshot")
        with self.lock:
            if any(each["name"] == record["name"] for each in self.sandboxes()):
                return self.failure(409, f"Sandbox with name {record['name']} already exists")
            self.all[key] = Sandbox({**record, "state": "creating", "toolboxProxyUrl": self.url + "/toolbox"})
            return self.all[key].record

    @route("GET /api/sandbox")
    def listing(self, request):
        start, records = int(request.query.get("cursor", 0)), self.sandboxes()
        end = start + PAGE_SIZE
        return {"items": records[start:end], "nextCursor": str(end) if end < len(records) else None}

    @route(f"GET {ONE}")
    def get(self, _, name):
        return self.named(name).settle()

    @route(f"DELETE {ONE}")
    def delete(self, _, name):
        with self.lock:
            sandbox = self.all.pop(self.steady(name).record["id"])
        sandbox.box.destroy()
        return sandbox.change("destroying", "destroyed")

    @route(f"POST {ONE}/start")
    def start(self, _, name):
        return self.steady(name, "stopped").change("starting", "started")

    @route(f"POST {ONE}/stop")
    def stop(self, _, name):
        sandbox = self.steady(name, "started")
        sandbox.change("stopping", None)
        sandbox.box.run(["sh", "-c", "kill -KILL -1"])  # all in the box's own namespace but its first
        return sandbox.change("stopping", "stopped")

    @route(f"POST {ONE}/network-settings")
    def set_network(self, request, name):
        record = self.steady(name, "started").record
        self.check_network({**record, **request.json})
        record.update({key: None if value == "" else value for key, value in request.json.items()})
        return record

    @route(f"PUT {ONE}/labels")
    def set_labels(self, request, name):
        self.named(name).record["labels"] = request.json["labels"]
        return request.json

    @route(rf"GET {ONE}/ports/(\d+)/preview-url")
    def preview(self, _, name, port):
        key = self.named(name).record["id"]
        return {"sandboxId": key, "url": f"{self.url}/preview/{key}/{port}", "token": "for-" + key}

    @route(r"GET /preview/([^/]+)/(\d+)")
    def visit(self, request, key, port):
        sandbox = self.named(key)
        if not sandbox.record.get("public") and request.headers.get("x-daytona-preview-token") != "for-" + key:
            return self.failure(401, "the preview is private")
        return sandbox.box.visit(port, request)

    def box_of(self, key):
        if self.named(key).record["state"] != "started":
            raise self.failure(400, "bad request: no IP address found. Is the Sandbox started?")
        return self.named(key).box

    @route(f"POST {INSIDE}/process/execute")
    def execute(self, request, key):
        wanted = request.json
        options = {"cwd": wanted.get("cwd", "/root"), "env": wanted.get("envs")}
        status, text, _ = self.box_of(key).text_of(["bash", "-c", wanted["command"]], merged=True, **options)
        return {"exitCode": status, "result": text}

    @route(f"GET {INSIDE}/files/download")
    def download(self, request, key):
        content, problem = self.box_of(key).read(request.query["path"])
        return self.failure(404 if "No such file" in problem else 400, problem) if problem else content

    @route(f"POST {INSIDE}/files/(?:bulk-)?upload(?:-v2)?")
    def upload(self, request, key):
        form = request.form
        path = request.query.get("path") or form["files[0].path"].decode()
        problem = self.box_of(key).write(path, form.get("file", form.get("files[0].file")))
        return self.failure(400, problem) if problem else b""


Daytona.main()
