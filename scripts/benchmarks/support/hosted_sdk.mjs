// usage: hosted_sdk.mjs PROVIDER SANDBOX_ID
// For each number on its input, runs that many commands through the vendor's SDK and prints their cost.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";

let cleanUp;

// Each gives a function that runs a command in a sandbox, moonbox's where it can find that, and returns its stdout.
const connectors = {
  async blaxel(id) {
    const sandbox = await (await import("@blaxel/core")).SandboxInstance.get(id);
    return async (command) => (await sandbox.process.exec({ command, waitForCompletion: true })).stdout;
  },
  async cloudflare() {
    const { CLOUDFLARE_SANDBOX_WORKER_URL: url, CLOUDFLARE_SANDBOX_API_KEY: key } = process.env;
    const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
    return async (command) => {
      const body = JSON.stringify({ argv: ["sh", "-c", command] });
      const events = await (await fetch(`${url}/v1/sandbox/peer/exec`, { method: "POST", headers, body })).text();
      return atob(events.match(/event: stdout\ndata: (.*)/)[1]);
    };
  },
  async computesdk() {
    const sandbox = await (await import("@computesdk/e2b")).e2b({}).sandbox.create();
    cleanUp = () => sandbox.destroy();
    return async (command) => (await sandbox.runCommand(command)).stdout;
  },
  async daytona(id) {
    const sandbox = await new (await import("@daytona/sdk")).Daytona().get(id);
    return async (command) => (await sandbox.process.executeCommand(command)).result;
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
await cleanUp?.();
process.exit();
