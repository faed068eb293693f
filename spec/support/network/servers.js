// The servers of a test's small internet. Every name under .test leads here.
const crypto = require("crypto");
const dgram = require("dgram");
const fs = require("fs");
const http = require("http");
const http2 = require("http2");
const https = require("https");
const net = require("net");

// Written before the answer, so that a test can read what did and did not arrive.
const note = (line) => fs.appendFileSync("seen.log", line + "\n");
const tls = { key: fs.readFileSync("server.key"), cert: fs.readFileSync("server.pem") };
const block = Buffer.alloc(1 << 20, "0123456789abcdef");
let release = () => {};

function describe(request, response) {
  const hash = crypto.createHash("sha256");
  let size = 0;
  request.on("data", (chunk) => (hash.update(chunk), (size += chunk.length)));
  request.on("end", () => {
    const { method, url, headers, httpVersion: version } = request;
    response.end(JSON.stringify({ method, url, headers, version, size, sha256: hash.digest("hex") }));
  });
}

function sendBlocks(response, count) {
  while (count-- > 0) {
    if (!response.write(block)) return response.once("drain", () => sendBlocks(response, count));
  }
  response.end();
}

const pages = {
  blocks: (_, response, count) => sendBlocks(response, Number(count)),
  // The second event waits for a request to /release, which a client sends once it has the first.
  events(_, response) {
    response.write("data: first\n\n");
    release = () => response.end("data: second\n\n");
  },
  release: (_, response) => (release(), response.end()),
  wait: (_, response) => response.on("close", () => note("abandoned")),
  close: (_, response) => response.setHeader("connection", "close").end("last"),
  status: (_, response, status) => response.writeHead(Number(status)).end(),
  padded: (_, response, size) => response.setHeader("x-padding", "x".repeat(size)).end(),
  cut(_, response) {
    response.write("part");
    release = () => response.destroy(new Error("cut"));
  },
  trailers(_, response) {
    response.write("body");
    response.addTrailers({ "grpc-status": "0" });
    response.end();
  },
  files(request, response, ...path) {
    if (request.headers.host === "api.test" && request.headers.authorization !== "Basic dTpzM2NyZXQ=") {
      return response.writeHead(401).end();
    }
    const file = "files/" + path.join("/").replace(/\/$/, "/index.html");
    fs.readFile(file, (failure, bytes) => {
      response.writeHead(failure ? 404 : 200, { "content-type": /html$/.test(file) ? "text/html" : "x/y" });
      response.end(bytes);
    });
  },
};

function serve(request, response) {
  request.headers.host ??= request.headers[":authority"];
  note(`request ${request.headers.host} ${request.method} ${request.url} ${request.headers.authorization}`);
  const [, page, ...rest] = request.url.split("?")[0].split("/");
  (pages[page] ?? describe)(request, response, ...rest);
}

function upgrade(request, socket) {
  if (request.headers.upgrade !== "websocket") return socket.end("HTTP/1.1 400 No\r\n\r\n");
  socket.write("HTTP/1.1 101 Go\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n");
  socket.write(`${request.headers.authorization}\n`);
  socket.pipe(socket);
}

// Takes every name to this machine, and demands a login.
function proxy() {
  const admits = (request) => {
    note(`proxy ${request.method} ${request.url}`);
    return request.headers["proxy-authorization"] === "Basic " + btoa("me:p@ss");
  };
  const server = http.createServer((request, response) =>
    admits(request) ? describe(request, response) : response.writeHead(407).end(),
  );
  return server.on("connect", (request, socket) => {
    if (!admits(request)) return socket.end("HTTP/1.1 407 Who\r\n\r\n");
    const onward = net.connect(request.url.split(":")[1], "127.0.0.1");
    onward.on("connect", () => {
      socket.write("HTTP/1.1 200 Go\r\n\r\n");
      socket.pipe(onward).pipe(socket);
    });
  });
}

const addresses = { private: "10.2.0.5", link: "169.254.0.5", own: "198.51.100.7", loop: "127.0.0.1" };

function answerLookup(query) {
  const labels = [];
  let at = 12;
  for (; query[at]; at += query[at] + 1) labels.push(query.toString("latin1", at + 1, at + 1 + query[at]));
  const type = query.readUInt16BE(at + 1);
  note(`lookup ${labels.join(".")}`);
  const exists = labels.at(-1) === "test" && labels[0] !== "missing";
  const address = (addresses[labels[0]] ?? "203.0.113.1").split(".").map(Number);
  const data = exists && { 1: address, 16: [5, ...Buffer.from("hello")] }[type];
  const head = [query[0], query[1], 0x81, exists ? 0x80 : 0x83, 0, 1, 0, data ? 1 : 0, 0, 0, 0, 0];
  const record = data ? [0xc0, 12, 0, type, 0, 1, 0, 0, 0, 9, 0, data.length, ...data] : [];
  return Buffer.from([...head, ...query.subarray(12, at + 5), ...record]);
}

function udp(kind, port, address, answer) {
  const socket = dgram.createSocket(kind);
  socket.on("message", (bytes, from) => socket.send(answer(bytes), from.port, from.address));
  return new Promise((resolve) => socket.bind(port, address, resolve));
}

const both = () => http2.createSecureServer({ ...tls, allowHTTP1: true }, serve);
const servers = {
  7: net.createServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket)),
  25: net.createServer((socket) => (socket.write("220 ready\n"), socket.pipe(socket))),
  80: http.createServer({ maxHeaderSize: 1 << 20 }, serve).on("upgrade", upgrade),
  82: http2.createServer(serve),
  443: both(),
  3128: proxy(),
  8443: https.createServer(tls, serve).on("upgrade", upgrade),
};

process.on("uncaughtException", (failure) => note(`failure ${failure.message}`));
process.stdin.on("end", () => process.exit()).resume();
Promise.all([
  udp("udp4", 53, process.argv[2] ?? "127.0.0.1", answerLookup),
  udp("udp4", 7, "203.0.113.1", (bytes) => bytes),
  udp("udp4", 7, "10.2.0.5", (bytes) => bytes),
  udp("udp6", 7, "2001:db8::1", (bytes) => bytes),
  ...Object.entries(servers).map(
    ([port, server]) => new Promise((resolve) => server.listen({ port, backlog: 4096 }, resolve)),
  ),
]).then(() => console.log(process.pid));
