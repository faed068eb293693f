// Stands in for GitHub, a package registry and example.com. Of the repositories, only `widget` is public.
const { execFileSync } = require("child_process");
const fs = require("fs");
const https = require("https");

const TOKEN = "github_pat_yours";

function git({ method, url, headers }, body, response) {
  const isOwner = headers.authorization === "Basic " + btoa("x-access-token:" + TOKEN);
  if (!isOwner && !url.startsWith("/example/widget.git/")) return response.writeHead(401).end();
  const [path, query] = url.split("?");
  const env = {
    GIT_PROJECT_ROOT: process.cwd(),
    GIT_HTTP_EXPORT_ALL: "1",
    REQUEST_METHOD: method,
    PATH_INFO: path,
    QUERY_STRING: query ?? "",
    CONTENT_TYPE: headers["content-type"],
    REMOTE_USER: isOwner ? "owner" : undefined,
  };
  const answer = execFileSync("git", ["http-backend"], { env, input: body });
  const end = answer.indexOf("\r\n\r\n");
  const fields = answer.toString("latin1", 0, end).split("\r\n");
  response.writeHead(200, fields.flatMap((field) => field.split(": "))).end(answer.subarray(end + 4));
}

const hosts = {
  "github.com": git,
  "api.github.com": ({ headers }, _, response) =>
    response.writeHead(headers.authorization === "Bearer " + TOKEN ? 200 : 401).end("{}\n"),
  "api.example.com": (_, __, response) => response.end('{"items":[{"id":"m1"}]}'),
};

function serve(request, response) {
  const { method, url, headers } = request;
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    fs.appendFileSync("seen.log", `${method} ${headers.host}${url} ${headers.authorization}\n`);
    const answer = hosts[headers.host] ?? (() => response.end("<!doctype html>\n"));
    answer(request, Buffer.concat(chunks), response);
  });
}

process.stdin.on("end", () => process.exit()).resume();
https
  .createServer({ key: fs.readFileSync("server.key"), cert: fs.readFileSync("server.pem") }, serve)
  .listen(443, () => console.log(process.pid));
