// Blaxel's SDK on the stand-in, and on the sandbox that moonbox has made there.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import test from "node:test";
import { SandboxInstance } from "@blaxel/core";

const run = (sandbox, command) => sandbox.process.exec({ command, waitForCompletion: true });

test("creates, runs, moves files and deletes", async () => {
  const sandbox = await SandboxInstance.createIfNotExists({ name: "by-sdk", image: "cold" });
  await assert.rejects(run(sandbox, "true"), /WORKLOAD_UNAVAILABLE|404/i); // it is cold
  const result = await run(sandbox, "echo out; echo err >&2; exit 3");
  assert.deepEqual([result.stdout, result.stderr, result.exitCode], ["out\n", "err\n", 3]);
  assert.equal((await sandbox.process.get(result.name)).status, "failed");
  await sandbox.fs.write("/tmp/a b/text", "héllo");
  assert.equal(await sandbox.fs.read("/tmp/a b/text"), "héllo");
  const bytes = randomBytes(1 << 20);
  await sandbox.fs.writeBinary("/tmp/bytes", bytes);
  assert.ok(bytes.equals(Buffer.from(await (await sandbox.fs.readBinary("/tmp/bytes")).arrayBuffer())));
  await assert.rejects(sandbox.fs.read("/tmp/missing"));
  const preview = await sandbox.previews.createIfNotExists({ metadata: { name: "p" }, spec: { port: 3000 } });
  assert.ok((await preview.tokens.create(new Date(Date.now() + 60000))).value);
  await sandbox.delete();
  assert.equal((await SandboxInstance.get("by-sdk")).status, "DELETING");
  await assert.rejects(SandboxInstance.get("unknown"), { code: 404 });
});

test("finds moonbox's sandbox through pages, with its policy and its files", async () => {
  const names = [];
  for (let page = await SandboxInstance.list(); page; page = await page.nextPage()) {
    names.push(...page.data.map((each) => each.metadata.name));
  }
  assert.ok(names.length > 2 && names.includes(process.env.SANDBOX_ID));
  const sandbox = await SandboxInstance.get(process.env.SANDBOX_ID);
  assert.deepEqual(sandbox.spec.network.proxy.allowedDomains, ["a.test"]);
  await SandboxInstance.updateNetwork(process.env.SANDBOX_ID, { network: sandbox.spec.network });
  assert.equal((await run(sandbox, "cat /workspace/from-moonbox")).stdout, "hello");
  await sandbox.fs.write("/workspace/from-sdk", "hello back");
});
