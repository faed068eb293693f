"""usage: e2b.py SPECS_FOLDER SERVE_URL KEY

A stand-in for E2B. It checks each request, and has `moonbox serve` carry it out. It adds what E2B
insists on and serve does not, and gives lists in pages of two.
"""
import copy
import http.client
import ipaddress
import json
import os
import re
from urllib.parse import urlencode, urlsplit

from kit import Response, Service, route

PAGE_SIZE = 2
FRAMING = ("content-length", "transfer-encoding", "connection", "date", "server", "host")


def add_later_routes(document):
    """What the SDK 2.62.1 has and the file lacks."""
    paths, schemas = document["paths"], document["components"]["schemas"]
    paths["/v2/sandboxes"]["post"] = paths["/sandboxes"]["post"]
    paths["/v2/sandboxes/{sandboxID}/connect"] = copy.deepcopy(paths["/sandboxes/{sandboxID}/connect"])
    schemas["ConnectSandbox"].pop("required")
    snapshot = paths["/sandboxes/{sandboxID}/snapshots"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    schemas.get(snapshot.get("$ref", "").split("/")[-1], snapshot)["properties"]["memory"] = {"type": "boolean"}


class Messages:
    """The fields of a .proto file's messages, by their names in JSON."""

    def __init__(self, path):
        self.fields, names = {}, []
        with open(path, encoding="utf-8") as file:
            for kind, name, opens, closes in re.findall(r"([\w>]+) (\w+) (?:= \d+|({))|(})", file.read()):
                if opens:
                    names.append(names[-1] if kind == "oneof" else name)
                    self.fields.setdefault(names[-1], {})
                elif closes:
                    names.pop()
                elif names:
                    self.fields[names[-1]][re.sub("_(.)", lambda found: found[1].upper(), name)] = kind

    def problems(self, value, message):
        for name, item in value.items():
            kind = self.fields[message].get(name)
            if not kind:
                yield f"{message} has no field {name}"
            elif isinstance(item, dict) and kind in self.fields:
                yield from self.problems(item, kind)


def is_range(text):
    try:
        return bool(ipaddress.ip_network(text))
    except ValueError:
        return False


class E2b(Service):
    credential_header = "x-api-key"

    def __init__(self, specs, upstream, key):
        super().__init__(specs)
        self.upstream, self.key = urlsplit(upstream).netloc, key
        self.control_plane = self.description("e2b/openapi.yml", add_later_routes)
        self.envd = self.description("e2b/envd.yaml")
        proto = os.path.join(specs, "e2b/process.proto")
        self.messages = Messages(proto) if os.path.exists(proto) else None

    def failure(self, status, message):
        return Response(status, {"code": status, "message": message})

    def problems(self, request):
        if "e2b-sandbox-id" not in request.headers:
            is_extra = request.path.endswith("/ports")  # serve's own
            return self.control_plane.problems(request, request.path) if self.control_plane and not is_extra else []
        if self.key in request.headers.values() or self.key.encode() in request.body:
            return ["the API key goes into a sandbox"]
        if request.path.startswith("/process.Process/") and self.messages:
            body = request.body[5:] if request.content_type == "application/connect+json" else request.body
            return self.messages.problems(json.loads(body), request.path.split("/")[-1] + "Request")
        return self.envd.problems(request, request.path) if self.envd and "." not in request.path else []

    def admit(self, request):
        if request.path.endswith(("/sandboxes", "/network")) and request.body:
            rules = request.json.get("network", request.json)
            names = [each for each in rules.get("allowOut", []) if not is_range(each)]
            if not all(map(is_range, rules.get("denyOut", []))) or names and "0.0.0.0/0" not in rules.get("denyOut", []):
                raise self.failure(400, "only ranges can be denied, and names need all else denied")

    def send(self, method, target, headers, body=None):
        connection = http.client.HTTPConnection(self.upstream)
        connection.request(method, target, body, {name: value for name, value in headers if name.lower() not in FRAMING})
        return connection, connection.getresponse()

    def sandboxes(self):
        def fetch(target):
            connection, answer = self.send("GET", target, [("x-api-key", self.key)])
            value = json.load(answer)
            connection.close()
            return value

        return [fetch("/sandboxes/" + each["sandboxID"]) for each in fetch("/v2/sandboxes")]

    @route(".*")
    def forward(self, request):
        target = request.target
        if request.method == "GET" and request.path == "/v2/sandboxes":
            target = request.path + "?" + urlencode({**request.query, "limit": PAGE_SIZE})
        connection, answer = self.send(request.method, target, request.headers.items(), request.body)

        def chunks():
            try:
                yield from iter(lambda: answer.read1(1 << 20), b"")
            except http.client.IncompleteRead as cause:
                raise ConnectionAbortedError from cause
            finally:
                connection.close()

        headers = {name: value for name, value in answer.getheaders() if name.lower() not in FRAMING}
        return Response(answer.status, chunks() if answer.chunked else b"".join(chunks()), headers)


E2b.main()
