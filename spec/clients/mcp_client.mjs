// Drives `moonbox mcp` with the official client, which checks each result against its schema.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const client = new Client({ name: "spec", version: "1" });
const faults = [];
client.onerror = (error) => faults.push(error);
await client.connect(new StdioClientTransport({ command: "moonbox", args: ["mcp"], env: process.env }));

const unused = new Set((await client.listTools()).tools.map((tool) => tool.name));

async function call(name, input, options) {
  unused.delete(name);
  const result = await client.callTool({ name, arguments: input }, undefined, options);
  if (result.isError) throw new Error(result.content[0].text);
  return result.structuredContent;
}

const bash = (command, options) => call("bash", { command }, options);

async function until(probe) {
  while (!(await probe())) await sleep(10);
}

assert.equal(client.getServerVersion().name, "moonbox");
await client.ping();

await call("write_file", { filePath: "src/a.txt", content: "één\ntwee\n" });
await call("edit_file", { path: "src/a.txt", edits: [{ oldText: "twee", newText: "😀" }] });
assert.equal((await call("read_file", { filePath: "src/a.txt", limit: 1 })).nextOffset, 2);
assert.equal((await call("glob", { pattern: "**/*.txt" })).content, "/workspace/src/a.txt");
assert.equal((await call("grep", { pattern: "^.$" })).content, "/workspace/src/a.txt:2:😀");
await assert.rejects(call("read_file", { filePath: "none" }), /there is no file/);
await assert.rejects(call("shell", {}), { code: -32602 });

// None of these ends until all have begun.
const meet = (n) => bash(`touch /tmp/${n}; until [ $(ls /tmp | wc -l) -ge 20 ]; do sleep 0.05; done; echo ${n}`);
const met = await Promise.all(Array.from({ length: 20 }, (_, n) => meet(n)));
met.forEach((result, n) => assert.equal(result.stdout, `${n}\n`));

const abort = new AbortController();
const reports = [];
const stuck = bash("echo working; sleep 600", { signal: abort.signal, onprogress: (report) => reports.push(report) });
await until(() => reports.at(-1)?.message === "working");
abort.abort();
await assert.rejects(stuck);
await until(async () => (await bash("pgrep -x sleep")).exitCode === 1);

const { id } = await call("process_start", { command: "head -1; sleep 600", stdin: true });
await call("process_input", { id, text: "hello\n" });
await until(async () => (await call("process_output", { id })).stdout === "hello\n");
assert.equal((await call("process_list", {})).processes.at(-1).running, true);
assert.equal((await call("process_kill", { id })).running, false);

await client.close();
assert.deepEqual([...unused], []);
assert.deepEqual(faults, []);
console.log("done");
