// Drives eve's own tools through the provider, and the provider through its life.
import assert from "node:assert/strict";
import { resolve } from "node:path";
import { text } from "node:stream/consumers";
import { SandboxSessionGoneError, SandboxTemplateNotProvisionedError } from "eve/sandbox/provider";
// eve does not export these two, which is why its version is pinned.
import { createConnectionSession } from "./node_modules/eve/dist/src/execution/sandbox/session.js";
import { getSandboxEnvironmentRuntime } from "./node_modules/eve/dist/src/shared/sandbox-environment.js";
import { MoonboxSandbox } from "./agent/lib/moonbox.mjs";

const provider = getSandboxEnvironmentRuntime(MoonboxSandbox.environment({})).implementation;
const contextOf = (id) => ({ session: { id }, resolveProjectPath: resolve });
const context = contextOf("first");

let builds = 0;
const preparing = {
  resolveProjectPath: resolve,
  templateKey: () => "key",
  populate: (connection) =>
    createConnectionSession(connection).writeTextFile({ path: "seed", content: `build ${++builds}` }),
};
const artifact = await provider.prepare(preparing);
assert.deepEqual(await provider.prepare(preparing), artifact);

const racers = await Promise.all([1, 2, 3].map(() => provider.start(context, undefined, artifact)));
const { connection, state } = racers[0];
racers.forEach((racer) => assert.deepEqual(racer.state, state));
const sandbox = createConnectionSession(connection);

async function call(name, input) {
  const { default: tool } = await import(`eve/tools/${name}`);
  return tool.execute(input, { ...context, getSandbox: async () => sandbox, abortSignal: new AbortController().signal });
}

assert.equal((await call("read_file", { filePath: "seed" })).content, "1: build 1");
assert.equal((await call("write_file", { filePath: "it's $here/a.txt", content: "één\r\n" })).existed, false);
await call("edit_file", { path: "it's $here/a.txt", edits: [{ oldText: "één", newText: "twee" }] });
assert.equal((await call("glob", { pattern: "*.txt" })).content, "/workspace/it's $here/a.txt");
assert.equal((await call("grep", { pattern: "twee" })).content, "/workspace/it's $here/a.txt");
const ran = await call("bash", { command: "cat */a.txt; echo $AI_AGENT >&2; exit 3" });
assert.deepEqual([ran.stdout, ran.stderr, ran.exitCode], ["twee\r\n", "eve\n", 3]);
assert.equal((await call("bash", { command: "sleep 600", timeout: 1 })).exitCode, 124);

const bytes = Buffer.from(Array.from({ length: 1 << 20 }, (_, index) => index % 256));
await sandbox.writeBinaryFile({ path: "deep/er/bytes", content: bytes });
assert.deepEqual(await sandbox.readBinaryFile({ path: "deep/er/bytes" }), bytes);
await assert.rejects(sandbox.readBinaryFile({ path: "deep" }), /Is a directory/);
await assert.rejects(sandbox.removePath({ path: "deep" }), /not empty/);
await sandbox.removePath({ path: "deep", recursive: true });
await sandbox.removePath({ path: "deep", force: true });
assert.equal(await sandbox.readBinaryFile({ path: "deep/er/bytes" }), null);

const echo = await sandbox.spawn({ command: "cat", stdin: true });
await ReadableStream.from([Buffer.from("typed")]).pipeTo(echo.stdin);
assert.deepEqual([await text(echo.stdout), await echo.wait()], ["typed", { exitCode: 0 }]);

const abort = new AbortController();
const command = "trap '' TERM; setsid sleep 600 & echo up; sleep 600";
const stubborn = await sandbox.spawn({ command, signal: abort.signal });
await stubborn.stdout.getReader().read();
abort.abort();
await assert.rejects(stubborn.wait(), { name: "AbortError" });
while ((await sandbox.run({ command: "pgrep -x sleep" })).exitCode === 0);

const other = await provider.start(contextOf("second"), undefined, await provider.prepare({ isEmpty: true }));
assert.equal(await other.connection.readFile({ path: "/workspace/seed" }), null);
await assert.rejects(
  provider.start(contextOf("third"), undefined, { template: "lost" }),
  SandboxTemplateNotProvisionedError,
);

await connection.stop();
await provider.onSessionIdle(context, null, {});
const resumed = await provider.resume(context, artifact, state);
assert.equal(String(await resumed.readFile({ path: "/workspace/it's $here/a.txt" })), "twee\r\n");

await provider.onSessionEnd(context, null, {});
await provider.onSessionEnd(context, state, {});
await provider.onSessionIdle(context, state, {});
await assert.rejects(provider.resume(context, artifact, state), SandboxSessionGoneError);
console.log("done");
