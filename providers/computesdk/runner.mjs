// usage: node runner.mjs SERVICE FOLDER
// Loads @computesdk/SERVICE from FOLDER or NODE_PATH, and serves it to moonbox on a private socket,
// as `POST /METHOD` with JSON each way. It prints one line of JSON, and ends with its input.
import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { subscribe } from "node:diagnostics_channel";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const COMMAND_MS = 55000;
const CLAIM = "moonbox-claim";
const [service, folder] = process.argv.slice(2);
const packageName = `@computesdk/${service}`;

// What an SDK prints may hold credentials, and nobody reads it.
const print = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write = () => true;
process.on("unhandledRejection", () => {});

const secrets = Object.entries(process.env)
  .filter(([name, value]) => /KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL/i.test(name) && value.trim().length >= 8)
  .map(([, value]) => value.trim());
const redact = (text) => secrets.reduce((rest, secret) => rest.replaceAll(secret, "***"), String(text));

// The packages turn most failures into null, or into an exit code of 127. To tell an outage from a
// sandbox that is gone, the runner notes how the service answered the requests of each call.
const currentCall = new AsyncLocalStorage();
const answers = new WeakMap();

function noteRequest({ request }) {
  const answer = { method: request.method, status: 502 };
  answers.set(request, answer);
  currentCall.getStore()?.push(answer);
}

function noteAnswer(request, status, retryAfter) {
  Object.assign(answers.get(request) ?? {}, { status, retryAfter });
}

subscribe("undici:request:create", noteRequest);
subscribe("http.client.request.start", noteRequest);
subscribe("undici:request:headers", ({ request, response: { statusCode, headers } }) => {
  const named = Array.isArray(headers) ? headers.map(String) : Object.entries(headers).flat();
  const place = named.findIndex((name) => /^retry-after$/i.test(name));
  noteAnswer(request, statusCode, place < 0 ? undefined : named[place + 1]);
});
subscribe("http.client.response.finish", ({ request, response }) => {
  noteAnswer(request, response.statusCode, response.headers["retry-after"]);
});

const isRefusal = ({ status }) => status >= 400 && status < 500 && status !== 408;

// After a refusal, an SDK may look whether the sandbox is still there.
function wereTurnedAway(requests) {
  const isLook = ({ method, status }) => method === "GET" && status < 300;
  return isRefusal(requests[0] ?? {}) && requests.every((each) => isRefusal(each) || isLook(each));
}

function requireAnAnswer() {
  const status = currentCall.getStore().at(-1)?.status;
  if (status >= 400 && status !== 404 && status !== 410) throw new Error("the service has failed or refused");
}

function load() {
  const require = createRequire(join(folder, "package.json"));
  try {
    require.resolve(packageName);
  } catch {
    throw Object.assign(new Error("it is not installed"), { isMissing: true });
  }
  const exported = require(packageName);
  const name = Object.keys(exported).find((key) => key.toLowerCase() === service.replaceAll("-", ""));
  if (!name) throw new Error(`it exports no provider named ${service}`);
  // Some packages reach their service as soon as they are set up.
  let made;
  return () => (made ??= exported[name]({}).sandbox);
}

let manager;
const handles = new Map();

async function find(id) {
  const sandbox = await manager().getById(id);
  if (!sandbox) requireAnAnswer();
  return sandbox;
}

async function handleOf(id) {
  const sandbox = handles.get(id) ?? (await find(id));
  if (!sandbox) throw Object.assign(new Error("the sandbox is gone"), { status: 404 });
  handles.set(id, sandbox);
  currentCall.getStore().length = 0;
  return sandbox;
}

// An attempt whose answer was lost may have made a sandbox. Not every package can list them.
function removeStrays(claim, keptId) {
  return currentCall.run([], async () => {
    for (const sandbox of await manager().list().catch(() => [])) {
      const { metadata, labels } = sandbox.getInstance() ?? {};
      const isStray = (metadata ?? labels)?.[CLAIM] === claim && sandbox.sandboxId !== keptId;
      if (isStray) await manager().destroy(sandbox.sandboxId);
    }
  });
}

async function create(options, isWanted) {
  const claim = randomUUID();
  let sandbox;
  try {
    sandbox = await manager().create({ ...options, metadata: { ...options.metadata, [CLAIM]: claim } });
  } finally {
    if (currentCall.getStore().some(({ status }) => status >= 500)) await removeStrays(claim, sandbox?.sandboxId);
  }
  if (isWanted()) handles.set(sandbox.sandboxId, sandbox);
  else await manager().destroy(sandbox.sandboxId);
  return { id: sandbox.sandboxId };
}

const methods = {
  create({ options, waitMs }, response) {
    const late = sleep(waitMs, undefined, { ref: false }).then(() => {
      throw Object.assign(new Error(`it has made none in ${waitMs} ms`), { status: 408 });
    });
    return Promise.race([track(create(options, () => !response.closed && !response.writableEnded)), late]);
  },
  async find({ id }) {
    handles.delete(id);
    const sandbox = await find(id);
    const unseen = currentCall.getStore().length === 0;
    // Modal still finds a sandbox that has ended.
    const found = Boolean(sandbox) && !(unseen && (await sandbox.getInfo?.())?.status?.match(/stopped|error/));
    if (found) handles.set(id, sandbox);
    return { found, unseen };
  },
  async destroy({ id }) {
    handles.delete(id);
    await manager().destroy(id);
    requireAnAnswer();
    return {};
  },
  // The marks tell a whole answer from a call that has failed, and from what a login shell prints.
  async run({ id, command }) {
    const [mark, sandbox] = [randomUUID(), await handleOf(id)];
    const result = await sandbox.runCommand(`printf ${mark}; ${command}; echo ${mark}`, { timeout: COMMAND_MS });
    const parts = result.stdout.split(mark);
    if (parts.length === 3) return { stdout: parts[1] };
    handles.delete(id);
    throw new Error(result.stderr || "the answer breaks off");
  },
  async write({ id, path, text }) {
    await (await handleOf(id)).filesystem.writeFile(path, text);
    return {};
  },
  async url({ id, port }) {
    return { url: await (await handleOf(id)).getUrl({ port }) };
  },
};

const creations = new Set();

function track(creation) {
  creations.add(creation);
  return creation.finally(() => creations.delete(creation));
}

async function serve(request, response) {
  const seen = [];
  try {
    const fields = await json(request);
    response.end(JSON.stringify(await currentCall.run(seen, methods[request.url.slice(1)], fields, response)));
  } catch (failure) {
    const last = seen.findLast(({ status }) => status >= 400) ?? {};
    const untouched = wereTurnedAway(seen);
    const status = [404, 408].includes(failure.status) ? failure.status : (last.status ?? 502);
    response.writeHead(status, last.retryAfter ? { "retry-after": last.retryAfter } : {});
    response.end(JSON.stringify({ message: redact(failure.message ?? failure), untouched, isGuess: !last.status }));
  }
}

try {
  manager = load();
} catch ({ message, isMissing }) {
  print(`${JSON.stringify({ problem: redact(`cannot load ${packageName}: ${message}`), isMissing })}\n`);
  process.exit(1);
}

// TMPDIR may be too long for a socket's path.
const privateFolder = mkdtempSync("/tmp/moonbox-computesdk-");
const socket = join(privateFolder, "socket");
process.on("exit", () => rmSync(privateFolder, { recursive: true, force: true }));
process.on("SIGTERM", () => process.exit(1));
const server = createServer({ keepAliveTimeout: 0 }, serve);
server.listen(socket, () => print(`${JSON.stringify({ socket })}\n`));

// A sandbox that is still being made is removed first.
process.stdin.resume().on("end", async () => {
  server.closeAllConnections();
  await Promise.allSettled(creations);
  process.exit();
});
