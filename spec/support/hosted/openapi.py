"""Checks requests against a vendor's OpenAPI files. A field that they do not name is a violation."""
import json
import re

import yaml

TYPES = {"string": str, "integer": int, "number": (int, float), "boolean": bool, "array": list, "object": dict}


class Description:
    def __init__(self, path, amend=None):
        """`amend` adds to the document what the vendor's SDK sends and the file lacks."""
        with open(path, encoding="utf-8") as file:
            self.document = yaml.load(file, yaml.CSafeLoader)
        if amend:
            amend(self.document)
        templates = sorted(self.document["paths"], key=lambda template: template.count("{"))
        self.patterns = [(re.compile(re.sub(r"\\{.*?\\}", "[^/]+", re.escape(each))), each) for each in templates]

    def resolve(self, node):
        while "$ref" in node:
            names, node = node["$ref"].split("/")[1:], self.document
            for name in names:
                node = node[name]
        return node

    def problems_of_value(self, value, schema, place):
        schema = self.resolve(schema)
        for part in schema.get("allOf", []):
            yield from self.problems_of_value(value, part, place)
        choices = schema.get("oneOf", schema.get("anyOf"))
        if choices and all(list(self.problems_of_value(value, choice, place)) for choice in choices):
            yield f"{place} fits none of its forms"
        kind = schema.get("type", "object" if "properties" in schema else None)
        if value is None and schema.get("nullable"):
            return
        if kind and (not isinstance(value, TYPES[kind]) or isinstance(value, bool) != (kind == "boolean")):
            yield f"{place} is no {kind}"
        elif value not in schema.get("enum", [value]):
            yield f"{place} is none of {schema['enum']}"
        elif kind in ("integer", "number") and not schema.get("minimum", value) <= value <= schema.get("maximum", value):
            yield f"{place} is out of range"
        elif kind == "array":
            for item in value:
                yield from self.problems_of_value(item, schema.get("items", {}), place + "[]")
        elif isinstance(value, dict):
            yield from self.problems_of_object(value, schema, place)

    def problems_of_object(self, value, schema, place):
        yield from (f"{place} lacks {name}" for name in schema.get("required", []) if name not in value)
        others = schema.get("additionalProperties", "properties" not in schema)
        for name, item in value.items():
            rule = schema.get("properties", {}).get(name, others)
            if rule is False:
                yield f"{place} has the unknown field {name}"
            elif rule is not True:
                yield from self.problems_of_value(item, rule, f"{place}.{name}")

    def problems_of_query(self, request, parameters):
        known = {each["name"]: each for each in map(self.resolve, parameters) if each["in"] == "query"}
        yield from (f"the query lacks {name}" for name in known if known[name].get("required") and name not in request.query)
        for name, text in request.query.items():
            if name not in known:
                yield f"the query has the unknown key {name}"
                continue
            schema = self.resolve(known[name].get("schema", {}))
            if schema.get("type") == "array":
                text = text.split(",")
            elif schema.get("type") in ("integer", "number", "boolean") and re.fullmatch(r"-?\d+|true|false", text):
                text = json.loads(text)
            yield from self.problems_of_value(text, schema, name)

    def problems(self, request, path):
        """`path` is the request's, from this API's root."""
        items = (self.document["paths"][template] for pattern, template in self.patterns if pattern.fullmatch(path))
        item = next((each for each in items if request.method.lower() in each), None)
        if not item:
            yield "there is no such operation"
            return
        operation = item[request.method.lower()]
        yield from self.problems_of_query(request, item.get("parameters", []) + operation.get("parameters", []))
        body = self.resolve(operation.get("requestBody", {}))
        media = body.get("content", {}).get(request.content_type)
        if not request.body and not media:
            yield from ["the body is missing"] if body.get("required") else []
        elif media is None:
            yield f"a body of the type {request.content_type} is not expected"
        elif request.content_type == "application/json":
            yield from self.problems_of_value(request.json, media.get("schema", {}), "the body")
        elif request.content_type == "multipart/form-data":
            yield from self.problems_of_value(dict.fromkeys(request.form, ""), media.get("schema", {}), "the form")
