// usage: hosted_sdk.mjs PROVIDER SANDBOX_ID
// For each number on its input, runs that many commands through the vendor's SDK and prints their cost.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";

// Each gives a function that runs a command in moonbox's sandbox and returns its stdout.
const connectors = {
  async blaxel(id) {
    const sandbox = await (await import("@blaxel/core")).SandboxInstance.get(id);
    return async (command) => (await sandbox.process.exec({ command, waitForCompletion: true })).stdout;
  },
  async e2b(id) {
    const { Sandbox } = await import("e2b");
    const [found] = await Sandbox.list({ query: { metadata: { "moonbox-id": id } } }).nextItems();
    const sandbox = await Sandbox.connect(found.sandboxId);
    return async (command) => (await sandbox.commands.run(command)).stdout;
  },
};

const run = await connectors[process.argv[2]](process.argv[3]);
for await (const count of createInterface({ input: process.stdin })) {
  const [cpu, began] = [process.cpuUsage(), performance.now()];
  for (let done = 0; done < Number(count); done++) assert.equal(await run("echo hi"), "hi\n");
  const { user, system } = process.cpuUsage(cpu);
  console.log(JSON.stringify({ cpuMs: (user + system) / 1000, wallMs: performance.now() - began }));
}
process.exit();
